// Command deadzone tests whether a sync client or an idempotent server loses
// or duplicates writes on a hostile network.
package main

import (
	"os"

	"github.com/deadzone/deadzone/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
