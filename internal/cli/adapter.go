package cli

import (
	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/internal/refadapter"
	"github.com/deadzone/deadzone/suites/adapter"
)

// adapterCommand is the reference outbox as a process of its own, which a
// scenario can really kill.
func adapterCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "adapter",
		Short:  "Serve the reference outbox over the adapter protocol, on stdin and stdout",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			served := make(chan error, 1)
			go func() {
				served <- adapter.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), refadapter.New(nil))
			}()
			select {
			case err := <-served:
				return err
			case <-cmd.Context().Done(): // a read of stdin cannot be interrupted, and the store needs no goodbye
				return nil
			}
		},
	}
}
