package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/reference/idempotency"
	"github.com/deadzone/deadzone/reference/server"
)

// serveGrace is how long requests under way have to finish at shutdown.
const serveGrace = 10 * time.Second

type serveOptions struct {
	config      server.Config
	host, port  string
	tokens      []string
	readTimeout time.Duration
	accessLog   bool
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the reference server",
		Long: `Run the reference server, on SQLite or PostgreSQL. Several may share one database.

With no tokens it listens only on loopback, and knows two test users:
ana (Bearer test-ana) and ben (Bearer test-ben).`,
		Example: `  deadzone serve
  deadzone serve --db postgres://localhost/deadzone --token s3cret=ana`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.serve(cmd.Context(), cmd.ErrOrStderr()) },
	}
	// The environment is read at run time, so that --help shows no secret.
	cmd.PersistentFlags().StringVar(&o.config.DB, "db", "", "SQLite path or postgres:// DSN (default $DEADZONE_DB, else $DEADZONE_DIR/server.db, else ./deadzone.db)")
	flags := cmd.Flags()
	flags.StringVar(&o.host, "host", "127.0.0.1", "address to listen on")
	flags.StringVar(&o.port, "port", "", "port to listen on, 0 for any (default $PORT, else 8080)")
	flags.StringArrayVar(&o.tokens, "token", nil, "accept a bearer token, as `TOKEN=USER`; repeatable (default: the words of $DEADZONE_TOKENS)")
	flags.StringVar(&o.config.NotifyURL, "notify-url", "", "where to post each applied write (default $DEADZONE_NOTIFY_URL, else disabled)")
	flags.DurationVar(&o.config.NotifyTimeout, "notify-timeout", server.DefaultNotifyTimeout, "how long the provider has to answer")
	flags.IntVar(&o.config.NotifyResends, "notify-resends", 0, "resends after an unknown outcome; only for a provider that drops repeated keys")
	flags.Int64Var(&o.config.MaxBody, "max-body", idempotency.DefaultMaxBody, "largest request body, in bytes")
	flags.DurationVar(&o.readTimeout, "read-timeout", time.Minute, "how long a request may take to arrive")
	flags.DurationVar(&o.config.WriteTimeout, "write-timeout", idempotency.DefaultTimeout, "how long a write may take to commit")
	flags.BoolVar(&o.accessLog, "access-log", false, "log each request's route and status")
	cmd.PreRun = func(*cobra.Command, []string) {
		if !flags.Changed("notify-url") {
			o.config.NotifyURL = os.Getenv("DEADZONE_NOTIFY_URL")
		}
	}
	cmd.AddCommand(o.notificationsCommand(), o.resolveCommand(), o.pruneCommand())
	return cmd
}

func (o *serveOptions) database() string {
	fallback := "deadzone.db"
	if dir := os.Getenv("DEADZONE_DIR"); dir != "" {
		fallback = filepath.Join(dir, "server.db")
	}
	return cmp.Or(o.config.DB, os.Getenv("DEADZONE_DB"), fallback)
}

// users maps each token to its user.
func (o *serveOptions) users() (map[string]string, error) {
	pairs := o.tokens
	if len(pairs) == 0 {
		pairs = strings.Fields(os.Getenv("DEADZONE_TOKENS"))
	}
	if len(pairs) == 0 {
		if o.host != "localhost" && !net.ParseIP(o.host).IsLoopback() {
			return nil, fmt.Errorf("--host %q is not loopback, so it needs --token TOKEN=USER", o.host)
		}
		pairs = []string{"test-ana=ana", "test-ben=ben"}
	}
	users := map[string]string{}
	for i, pair := range pairs {
		// The last "=", because a token in base64 may end in some.
		split := strings.LastIndex(pair, "=")
		if split < 1 || split == len(pair)-1 {
			return nil, fmt.Errorf("token %d is not of the form TOKEN=USER", i+1)
		}
		token, user := pair[:split], pair[split+1:]
		if other, taken := users[token]; taken && other != user {
			return nil, fmt.Errorf("token %d is given to both %s and %s", i+1, other, user)
		}
		users[token] = user
	}
	return users, nil
}

func (o *serveOptions) serve(ctx context.Context, stderr io.Writer) (err error) {
	port := cmp.Or(o.port, os.Getenv("PORT"), "8080")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("the port must be a number from 0 to 65535, not %q", port)
	}
	if o.readTimeout <= 0 || o.config.WriteTimeout <= 0 || o.config.NotifyTimeout <= 0 || o.config.MaxBody <= 0 {
		return errors.New("--max-body and the timeouts must be above zero")
	}
	users, err := o.users()
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(stderr, nil))
	config := o.config
	config.DB, config.Authenticate, config.Log = o.database(), server.BearerTokens(users), log
	if o.accessLog {
		config.AccessLog = log
	}
	// The store comes first, so that a port that accepts means a server that is ready.
	handler, err := server.Open(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, handler.Close()) }()
	listener, err := net.Listen("tcp", net.JoinHostPort(o.host, port))
	if err != nil {
		return err
	}
	log.Info("serving", "url", "http://"+listener.Addr().String(), "notifications", config.NotifyURL != "")

	web := &http.Server{
		Handler:     handler,
		ReadTimeout: o.readTimeout,
		// What is left after the request and the commit is for a long listing to go out.
		WriteTimeout:   o.readTimeout + config.WriteTimeout + time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelError),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), serveGrace)
	defer cancel()
	if web.Shutdown(grace) != nil {
		log.Warn("cutting off the requests that are still running", "after", serveGrace)
	}
	return web.Close()
}
