package deadzonetest_test

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/internal/refadapter"
	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/reference/server"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/deadzonetest"
)

func openClient() adapter.Handler { return refadapter.New(nil) }

func openServer(dir string) (http.Handler, error) {
	return server.Open(context.Background(), server.Config{
		DB: filepath.Join(dir, "db"), Authenticate: server.BearerTokens(map[string]string{"test-ana": "ana"}),
	})
}

func serverConfig() config.Config {
	reference := refends.Config()
	return config.Config{Server: config.Server{Write: reference.Write, Effects: reference.Effects, Users: reference.Users[:1]}}
}

func TestMain(m *testing.M) {
	deadzonetest.Main(m, deadzonetest.Children{
		Clients: map[string]func() adapter.Handler{"outbox": openClient},
		Servers: map[string]func(string) (http.Handler, error){"orders": openServer},
	})
}

func TestClientInProcess(t *testing.T) {
	t.Parallel()
	deadzonetest.Run(t, suites.Target{Client: deadzonetest.Client(openClient)}, "lost-ack", "token-expiry")
}

func TestClientAsAChild(t *testing.T) {
	t.Parallel()
	deadzonetest.Run(t, suites.Target{Client: deadzonetest.ChildClient("outbox")}, "kill-after-commit")
}

func TestServerInProcess(t *testing.T) {
	t.Parallel()
	deadzonetest.Run(t, suites.Target{Config: serverConfig(), Server: deadzonetest.Server(openServer)})
}

func TestServerAsAChild(t *testing.T) {
	t.Parallel()
	deadzonetest.Run(t, suites.Target{Config: serverConfig(), Server: deadzonetest.ChildServer("orders")}, "restart-replay")
}

// forgetful accepts every write and sends none.
type forgetful struct{}

func (forgetful) Handle(context.Context, adapter.Request) (adapter.Reply, error) {
	return adapter.Reply{}, nil
}
func (forgetful) Close() error { return nil }

// The failing run is a second copy of this test, since a failure cannot be caught from inside.
func TestABrokenPromiseFailsItsSubtest(t *testing.T) {
	t.Parallel()
	if os.Getenv("DEADZONE_SEED") == "41" {
		deadzonetest.Run(t, suites.Target{Client: deadzonetest.Client(func() adapter.Handler { return forgetful{} })}, "clean", "kill-in-flight")
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "DEADZONE_SEED=41")
	output, err := cmd.CombinedOutput()
	assert.Error(t, err)
	for _, want := range []string{
		"--- FAIL: " + t.Name() + "/clean", "no-loss: write a was accepted", "DEADZONE_SEED=41 go test",
		"--- FAIL: " + t.Name() + "/kill-in-flight", "the client cannot be killed",
	} {
		assert.Contains(t, string(output), want)
	}
}
