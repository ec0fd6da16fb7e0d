package deadzonetest

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

// looksUp asks the server about a write before each retry of it, and ignores the answer.
type looksUp struct {
	net.Conn
	client *http.Client
	sent   *sync.Map
}

var tracer = regexp.MustCompile(`dz[a-z0-9]{20}`)

func (c looksUp) Write(p []byte) (int, error) {
	if found := tracer.Find(p); found != nil && bytes.HasPrefix(p, []byte("POST")) {
		if _, again := c.sent.Swap(string(found), true); again {
			if reply, err := c.client.Get("http://" + c.RemoteAddr().String() + "/seen?note=" + string(found)); err == nil {
				_, _ = io.Copy(io.Discard, reply.Body)
				reply.Body.Close()
			}
		}
	}
	return c.Conn.Write(p)
}

func TestALookupDoesNotUseUpAWritesFault(t *testing.T) {
	for name, want := range map[string]report.Verdict{"minimal": report.Pass, "in-flight-is-final": report.Fail} {
		sim := specimen(name)
		open := sim.Client
		sim.Config.Server, sim.Client = config.Server{}, func(dial Dial) adapter.Handler {
			client, sent := &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}, new(sync.Map)
			return open(func(ctx context.Context, network, addr string) (net.Conn, error) {
				conn, err := dial(ctx, network, addr)
				if err != nil {
					return nil, err
				}
				return looksUp{conn, client, sent}, nil
			})
		}
		assert.Equal(t, want, verdict(t, sim, "in-flight-409").Verdict, name)
	}
}
