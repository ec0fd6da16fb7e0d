package cli

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list [SCENARIO | FILE | DIR]...",
		Short: "List the catalog, or check and list scenario files",
		RunE: func(cmd *cobra.Command, args []string) error {
			list, err := scenarios.Select(args...)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				list = scenarios.Catalog()
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, s := range list {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", report.Printable(s.Name), s.Subject, s.Level, report.Printable(s.About))
			}
			return table.Flush()
		},
	}
}
