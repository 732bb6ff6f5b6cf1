package job

import "strings"

// Mailbox is the address of a user who has given none: the name, without the prefix of DOMAIN\name.
func Mailbox(user string) string { return user[strings.LastIndexByte(user, '\\')+1:] }
