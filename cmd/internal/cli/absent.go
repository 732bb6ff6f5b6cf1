package cli

// absentOption is the error for an option that is refused by name.
type absentOption struct{ letter, why string }

func (a *absentOption) Error() string { return "-" + a.letter + " is not supported: " + a.why }

// Refuse declares an option of the command that this one replaces, so that its use is answered with a reason.
// It is left out of the help.
func (c *Call) Refuse(letter, why string) {
	name := "absent-" + letter
	c.Flags.BoolFuncP(name, letter, "", func(string) error { return &absentOption{letter, why} })
	c.Flags.Lookup(name).Hidden = true
}
