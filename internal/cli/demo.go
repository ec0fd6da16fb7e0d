package cli

import (
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/internal/demo"
)

func demoCommand() *cobra.Command {
	var web string
	var port uint16
	var open bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try the field dashboard on a network that you can break",
		Long: `Serve the field dashboard on loopback, beside switches that break its network
and a live timeline. The pages are built in a checkout; make demo does it all.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			running, err := demo.Start(cmd.Context(), web)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, running.Close()) }()
			listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
			if err != nil {
				return err
			}
			url := "http://" + listener.Addr().String() + "/"
			fmt.Fprintf(cmd.OutOrStdout(), "Demo:            %s\nDashboard alone: %s\nPress Ctrl-C to stop.\n", url, running.DashboardURL())
			if open {
				// Some openers return only when the browser exits.
				go func() {
					if err := browser.OpenURL(url); err != nil {
						fmt.Fprintf(cmd.ErrOrStderr(), "Open %s yourself: %v\n", url, err)
					}
				}()
			}

			return serveUntilDone(cmd.Context(), &http.Server{Handler: running}, listener)
		},
	}
	cmd.Flags().StringVar(&web, "web", "reference/web/dist", "the `DIR` that npm run build filled")
	cmd.Flags().Uint16Var(&port, "port", 0, "port of the demo page (default: any free one)")
	cmd.Flags().BoolVar(&open, "open", false, "open the demo in a browser")
	return cmd
}
