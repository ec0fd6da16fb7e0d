package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/reference/server"
)

// operate runs an operator's command on the database itself, so it needs no
// running server and the wire needs no privileged route.
func (o *serveOptions) operate(cmd *cobra.Command, do func(*server.Server) error) error {
	db := o.database()
	// A mistyped path must not become an empty database with nothing to report.
	if !strings.Contains(db, "://") {
		if _, err := os.Stat(db); err != nil {
			return fmt.Errorf("%w; name the server's database with --db", err)
		}
	}
	s, err := server.Open(cmd.Context(), server.Config{DB: db, Authenticate: server.BearerTokens(nil)})
	if err != nil {
		return err
	}
	return errors.Join(do(s), s.Close())
}

func (o *serveOptions) notificationsCommand() *cobra.Command {
	states := []string{"disabled", "pending", "delivered", "failed", "unknown"}
	return &cobra.Command{
		Use:       "notifications [STATE]",
		Short:     "List notifications, one line of JSON each",
		Example:   "  deadzone serve notifications unknown",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: states,
		RunE: func(cmd *cobra.Command, args []string) error {
			state := strings.Join(args, "")
			if state != "" && !slices.Contains(states, state) {
				return fmt.Errorf("unknown state %q; the states are %s", state, strings.Join(states, ", "))
			}
			return o.operate(cmd, func(s *server.Server) error {
				out := json.NewEncoder(cmd.OutOrStdout())
				for notification, err := range s.Notifications(cmd.Context(), server.NotificationState(state)) {
					if err != nil {
						return err
					}
					if err := out.Encode(notification); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
}

func (o *serveOptions) resolveCommand() *cobra.Command {
	decisions := map[string]server.NotificationState{"delivered": server.Delivered, "failed": server.Failed, "resend": server.Pending}
	return &cobra.Command{
		Use:   "resolve ID delivered|failed|resend",
		Short: "Record what became of a notification, or have it sent again",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			decision, ok := decisions[args[1]]
			if !ok {
				return fmt.Errorf("unknown decision %q; use delivered, failed or resend", args[1])
			}
			return o.operate(cmd, func(s *server.Server) error {
				if err := s.ResolveNotification(cmd.Context(), args[0], decision); err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), args[0], "is now", decision)
				return nil
			})
		},
	}
}

func (o *serveOptions) pruneCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "prune AGE",
		Short:   "Drop the stored replies of old keys, which then refuse a retry",
		Example: "  deadzone serve prune 2160h",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			age, err := time.ParseDuration(args[0])
			if err != nil || age <= 0 {
				return fmt.Errorf("the age must be a duration above zero, such as 2160h, not %q", args[0])
			}
			return o.operate(cmd, func(s *server.Server) error {
				pruned, err := s.PruneKeys(cmd.Context(), time.Now().Add(-age))
				fmt.Fprintln(cmd.OutOrStdout(), "replies dropped:", pruned)
				return err
			})
		},
	}
}
