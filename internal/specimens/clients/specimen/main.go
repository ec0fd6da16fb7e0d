// Specimen runs the client specimen that its argument names, as an adapter.
package main

import (
	"context"
	"log"
	"os"

	"github.com/deadzone/deadzone/internal/specimens/clients"
	"github.com/deadzone/deadzone/suites/adapter"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: specimen NAME")
	}
	client, err := clients.Open(os.Args[1], nil)
	if err == nil {
		err = adapter.Serve(context.Background(), os.Stdin, os.Stdout, client)
	}
	if err != nil {
		log.Fatal(err)
	}
}
