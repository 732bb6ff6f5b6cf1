// Package release says which build this is.
package release

// Version is set by the linker in make build.
var Version = "0.1.0-dev"

// Torque is the TORQUE release whose behaviour the commands follow. Tools compare it to choose their flags.
const Torque = "6.1.3"
