// Command relay passes the bytes of each connection from one address to another, and reads none.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
)

func main() {
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	for {
		caller, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		worker, err := net.Dial("tcp", os.Args[2])
		if err != nil {
			log.Fatal(err)
		}
		go pass(worker, caller)
		go pass(caller, worker)
	}
}

func pass(to, from net.Conn) {
	defer to.Close()
	_, _ = io.Copy(to, from)
}
