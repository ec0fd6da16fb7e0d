// Package cli is the deadzone command line, one file per command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command line and returns its exit status. A command's context
// ends on SIGINT, SIGTERM or SIGHUP, and any error it returns is status 2.
func Main(args []string) int {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // to ask for it would undo nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	// Piped into head, a run must still end by its own path, which cleans up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	root := &cobra.Command{
		Use:           "deadzone",
		Short:         "Prove that a client or server neither loses nor duplicates writes on a bad network",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		runCommand(),
		listCommand(),
		initCommand(),
		exploreCommand(),
		reportCommand(),
		certifyCommand(),
		adapterCommand(),
		demoCommand(),
		serveCommand(),
		proxyCommand(),
		fakeCommand(),
		schemaCommand(),
		versionCommand(),
	)
	root.SetArgs(args)

	err := root.ExecuteContext(ctx)
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	default:
		fmt.Fprintln(os.Stderr, "deadzone:", err)
		return 2
	}
}
