package node

import "github.com/torsion-hpc/torsion/runtime/node/internal/stepper"

// StepCommand is the first argument of a copy of the program that must call RunStep.
const StepCommand = stepper.Command

// RunStep is this node's part of a step.
func RunStep() error { return stepper.Run() }
