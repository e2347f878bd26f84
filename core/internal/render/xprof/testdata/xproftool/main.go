// Command xproftool prints one tool's answer, for tests to compare with XProf's: xproftool FILE TOOL.
package main

import (
	"log"
	"os"

	"tfprof/core/internal/load/xspace"
	"tfprof/core/internal/render/xprof"
)

func main() {
	loaded, err := xspace.Open(os.Args[1:2], xspace.Options{Args: xprof.NeedsArgs(os.Args[2])})
	if err == nil {
		err = xprof.Write(os.Stdout, loaded, os.Args[2], nil)
	}
	if err != nil {
		log.Fatal(err)
	}
}
