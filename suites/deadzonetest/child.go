package deadzonetest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
)

const childVariable = "DEADZONE_CHILD"

// Children are the Go programs that the test binary can become, by name, so
// that scenarios can really kill them.
type Children struct {
	Clients map[string]func() adapter.Handler
	Servers map[string]func(dir string) (http.Handler, error)
}

// Main is called from TestMain. It runs the tests or, in a process started by
// ChildClient or ChildServer, the child. It does not return.
func Main(m *testing.M, children Children) {
	name := os.Getenv(childVariable)
	if name == "" {
		os.Exit(m.Run())
	}
	if err := children.run(name); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (c Children) run(name string) error {
	if open := c.Clients[name]; open != nil {
		return adapter.Serve(context.Background(), os.Stdin, os.Stdout, open())
	}
	open := c.Servers[name]
	if open == nil {
		return fmt.Errorf("deadzonetest.Main was given no child named %q", name)
	}
	handler, err := open(os.Getenv("DEADZONE_DIR"))
	if err != nil {
		return err
	}
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), handler)
}

// ChildClient is the client that Main was given under name, as a child process.
func ChildClient(name string) suites.Client { return suites.CommandClient(child(name)) }

// ChildServer is the server that Main was given under name, as a child process.
func ChildServer(name string) suites.Server { return suites.CommandServer(child(name)) }

// child runs no test, so a binary whose TestMain forgot Main just exits rather than multiplying.
func child(name string) suites.Command {
	binary, _ := os.Executable() // without it, the launch fails and says so
	return suites.Command{Name: name, Argv: []string{binary, "-test.run=^$"}, Env: []string{childVariable + "=" + name}}
}
