// Command tfprof tells what a TensorFlow model costs and where a job's time goes.
package main

import (
	"os"

	"tfprof/core"
)

func main() { os.Exit(core.Main(os.Args[1:])) }
