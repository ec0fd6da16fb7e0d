package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deadzone/deadzone/proxy/api"
	"github.com/deadzone/deadzone/scenarios/proxyconfig"
)

type proxyFlags struct {
	host, port, config string
	version            bool
	api.Options
}

func proxyCommand() *cobra.Command {
	var f proxyFlags
	cmd := &cobra.Command{
		Use:   "proxy",
		Short: "Run the TCP fault proxy, with Toxiproxy's API",
		Long: `Run the TCP fault proxy, with Toxiproxy's HTTP API, config file and flags.

Flags may be spelt with one dash, as Toxiproxy spells them.
If TOXIPROXY_AUTH_TOKEN is set, every API request must carry it as a bearer token.
LOG_LEVEL is debug, info (the default), warn or error.`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags := cmd.Flags()
			if err := flags.Parse(withTwoDashes(flags, args)); err != nil {
				return err
			}
			if help, _ := flags.GetBool("help"); help {
				return cmd.Help()
			}
			if f.version {
				fmt.Fprintln(cmd.OutOrStdout(), "deadzone", version())
				return nil
			}
			if err := cobra.NoArgs(cmd, flags.Args()); err != nil {
				return err
			}
			if !flags.Changed("seed") {
				f.Seed = rand.Int64N(1 << 31)
			}
			return f.serve(cmd.Context(), cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.host, "host", "127.0.0.1", "address for the API to listen on")
	flags.StringVar(&f.port, "port", "8474", "port for the API to listen on; 0 picks a free one")
	flags.StringVar(&f.config, "config", "", "JSON `file` of proxies, and their toxics, to start with")
	flags.Int64Var(&f.Seed, "seed", 0, "seed for the toxics' random choices (default: a new one, which is logged)")
	flags.BoolVar(&f.ProxyMetrics, "proxy-metrics", false, "serve traffic metrics on /metrics")
	flags.BoolVar(&f.RuntimeMetrics, "runtime-metrics", false, "serve Go runtime metrics on /metrics")
	flags.StringSliceVar(&f.Guard.Hosts, "allow-host", nil, "host `name` that the API may be called by, or *")
	flags.StringSliceVar(&f.Guard.Origins, "allow-origin", nil, "web `origin` whose pages may call the API, or *")
	flags.BoolVar(&f.version, "version", false, "print the version")
	return cmd
}

// withTwoDashes turns -host into --host.
func withTwoDashes(flags *pflag.FlagSet, args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if name, ok := strings.CutPrefix(name, "-"); ok && flags.Lookup(name) != nil {
			args[i] = "-" + arg
		}
	}
	return args
}

func (f proxyFlags) serve(ctx context.Context, out io.Writer) error {
	level, err := proxyLogLevel(os.Getenv("LOG_LEVEL"))
	if err = errors.Join(err, f.Guard.Validate()); err != nil {
		return err
	}
	f.Logger = slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level}))
	f.Token = strings.TrimSpace(os.Getenv("TOXIPROXY_AUTH_TOKEN"))
	f.Guard.Hosts = append(f.Guard.Hosts, f.host)

	proxies := api.New(f.Options)
	defer proxies.Close()
	// The config comes first, so that an open API port means that its proxies are up.
	if f.config != "" {
		if err := proxyconfig.Load(proxies, f.config); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(f.host, f.port))
	if err != nil {
		return err
	}
	if f.Token == "" && !isLoopback(listener) {
		f.Logger.Warn("anyone who can reach the API can relay through this machine: set TOXIPROXY_AUTH_TOKEN")
	}
	f.Logger.Info("API listening", "address", listener.Addr(), "seed", f.Seed)

	return serveUntilDone(ctx, &http.Server{Handler: proxies, ReadTimeout: 15 * time.Second, IdleTimeout: time.Minute}, listener)
}

// proxyLogLevel takes the names that Toxiproxy does.
func proxyLogLevel(name string) (slog.Level, error) {
	switch strings.ToLower(name) {
	case "trace", "debug":
		return slog.LevelDebug, nil
	case "", "info":
		return slog.LevelInfo, nil
	case "warn":
		return slog.LevelWarn, nil
	case "error", "fatal", "panic", "disabled":
		return slog.LevelError, nil
	}
	return 0, fmt.Errorf("LOG_LEVEL is %q, but must be debug, info, warn or error", name)
}
