//go:build !linux

package store

const readAhead = 0
