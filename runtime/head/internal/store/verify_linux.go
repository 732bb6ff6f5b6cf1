package store

import "syscall"

// readAhead reads the file in one sweep, where bbolt would fetch it a page at a time.
const readAhead = syscall.MAP_POPULATE
