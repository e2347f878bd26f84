package core

import (
	"os"

	"tfprof/core/internal/cli"
)

// Main runs the tfprof command on the process's standard streams, and returns its exit status.
// The arguments do not include the program's name.
func Main(args []string) int { return cli.Run(args, Version, os.Stdin, os.Stdout, os.Stderr) }
