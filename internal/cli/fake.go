package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/proxy/controlguard"
	"github.com/deadzone/deadzone/scenarios"
)

type fakeFlags struct {
	host, port, controlHost, controlPort string
	caOut, upstreamCA                    string
	given                                fakeserver.Config // what the flags say of the fake itself
	guard                                controlguard.Guard
}

func fakeCommand() *cobra.Command {
	var f fakeFlags
	cmd := &cobra.Command{
		Use:   "fake [SCRIPT]",
		Short: "Run an HTTP server that fails as scripted, in front of a real one or in its place",
		Long: `Run an HTTP server that fails as scripted, in front of a real one or in its place.

SCRIPT is a YAML or JSON file of faults, canned replies and settings, which flags override.
A test adds more, and reads what happened, through the control API.`,
		Example: `  deadzone fake --upstream http://127.0.0.1:3000
  curl 127.0.0.1:8481/script -d '{"faults": [{"do": "drop-reply"}, {"status": 503}]}'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := f.config(args, cmd.Flags().Changed)
			if err != nil {
				return err
			}
			return f.serve(cmd, cfg)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.given.Upstream, "upstream", "", "`URL` of the server behind the fake")
	flags.StringVar(&f.upstreamCA, "upstream-ca", "", "PEM `file` of the authorities to trust for an https upstream (default: the system's)")
	flags.StringVar(&f.host, "host", "127.0.0.1", "address for the fake to listen on")
	flags.StringVar(&f.port, "port", "8480", "port for the fake; 0 picks a free one")
	flags.StringVar(&f.controlHost, "control-host", "127.0.0.1", "address for the control API to listen on")
	flags.StringVar(&f.controlPort, "control-port", "8481", "port for the control API; 0 picks a free one")
	flags.StringSliceVar(&f.guard.Hosts, "allow-host", nil, "host `name` that the control API may be called by, or *")
	flags.StringSliceVar(&f.guard.Origins, "allow-origin", nil, "web `origin` whose pages may call the control API, or *")
	flags.BoolVar(&f.given.CORS, "cors", false, "let pages of any origin call the fake and read its replies")
	flags.Int64Var(&f.given.Seed, "seed", 0, "seed for faults that fire by chance")
	flags.BoolVar(&f.given.TLS, "tls", false, "serve https, under a certificate authority made for this run")
	flags.StringSliceVar(&f.given.TLSNames, "tls-name", nil, "further host `name` or IP address for the certificate")
	flags.StringVar(&f.caOut, "ca-out", "", "write that authority's certificate to this `file`")
	flags.IntVar(&f.given.Buffer, "buffer", fakeserver.DefaultBuffer, "longest body, in `bytes`, that is held whole and not streamed")
	flags.IntVar(&f.given.JournalSize, "journal", fakeserver.DefaultJournalSize, "how many `attempts` the journal keeps")
	return cmd
}

func (f fakeFlags) config(files []string, changed func(flag string) bool) (cfg fakeserver.Config, err error) {
	var script scenarios.Script
	if len(files) > 0 {
		if script, err = scenarios.LoadScript(files[0]); err != nil {
			return cfg, err
		}
	}
	cfg = script.Config()
	if changed("seed") {
		cfg.Seed = f.given.Seed
	}
	if changed("cors") {
		cfg.CORS = f.given.CORS
	}
	cfg.Upstream, cfg.Addr = cmp.Or(f.given.Upstream, cfg.Upstream), net.JoinHostPort(f.host, f.port)
	cfg.TLS, cfg.TLSNames, cfg.Buffer, cfg.JournalSize = f.given.TLS, f.given.TLSNames, f.given.Buffer, f.given.JournalSize
	switch {
	case changed("upstream") && f.given.Upstream == "":
		return cfg, errors.New("--upstream is empty")
	case f.host == "" || f.controlHost == "":
		return cfg, errors.New("--host and --control-host cannot be empty; 0.0.0.0 listens on every address")
	case cfg.Buffer < 1 || cfg.JournalSize < 1:
		return cfg, errors.New("--buffer and --journal count from 1")
	case !cfg.TLS && (f.caOut != "" || len(cfg.TLSNames) > 0):
		return cfg, errors.New("--ca-out and --tls-name need --tls")
	case f.upstreamCA != "" && !strings.HasPrefix(strings.ToLower(cfg.Upstream), "https:"):
		return cfg, errors.New("--upstream-ca needs an https upstream")
	case f.upstreamCA != "":
		cfg.UpstreamTLS, err = trusting(f.upstreamCA)
	}
	return cfg, errors.Join(err, f.guard.Validate())
}

func trusting(file string) (*tls.Config, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", file)
	}
	return &tls.Config{RootCAs: roots}, nil
}

func (f fakeFlags) serve(cmd *cobra.Command, cfg fakeserver.Config) error {
	// This port is taken first, so that a second fake which cannot start leaves the first one's --ca-out alone.
	listener, err := net.Listen("tcp", net.JoinHostPort(f.controlHost, f.controlPort))
	if err != nil {
		return fmt.Errorf("control API: %w", err)
	}
	defer listener.Close()
	fake, err := fakeserver.Start(cfg)
	if err != nil {
		return err
	}
	defer fake.Close()
	if f.caOut != "" {
		if err := os.WriteFile(f.caOut, fake.CA(), 0o644); err != nil {
			return err
		}
	}
	if !isLoopback(listener) {
		cmd.PrintErrln("deadzone: anyone who can reach the control API can script the fake and read its journal")
	}
	fmt.Fprintf(cmd.OutOrStdout(), "fake    %s\ncontrol http://%s\n", fake.URL(), listener.Addr())

	// With so small a heap, the collector would trace the whole journal every thousand requests.
	// Unlike a higher GOGC, untouched ballast costs no more when the heap is large.
	defer runtime.KeepAlive(make([]byte, 8<<20))

	f.guard.Hosts = append(f.guard.Hosts, f.controlHost)
	server := &http.Server{Handler: f.guard.Wrap(fakeControl(fake)), ReadHeaderTimeout: 15 * time.Second, IdleTimeout: time.Minute}
	if err := serveUntilDone(cmd.Context(), server, listener); err != nil {
		return err
	}
	if err := fake.Verify(); err != nil {
		cmd.PrintErrln(err)
	}
	return nil
}
