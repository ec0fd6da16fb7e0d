package api_test

import (
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/internal/testinput"
	"github.com/deadzone/deadzone/proxy/api"
)

type server struct {
	*api.Server
	url string
}

func newServer(t *testing.T, options api.Options) server {
	s := api.New(options)
	web := httptest.NewServer(s)
	t.Cleanup(func() {
		web.Close()
		require.NoError(t, s.Close())
	})
	return server{s, web.URL}
}

// request makes a call such as "GET /proxies", with any headers in name, value pairs.
func request(t *testing.T, url, call, body string, headers ...string) (int, string) {
	t.Helper()
	method, path, _ := strings.Cut(call, " ")
	return testinput.Call(t, method, url+path, body, headers...)
}

func (s server) must(t *testing.T, want int, call, body string, headers ...string) string {
	t.Helper()
	status, text := request(t, s.url, call, body, headers...)
	require.Equal(t, want, status, "%s: %s", call, text)
	return text
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func echoServer(t *testing.T) string {
	return testenv.ServeTCP(t, func(c net.Conn) { _, _ = io.Copy(c, c) })
}

// echo returns what comes back for "hello", or how the connection failed.
func echo(addr string) string {
	c, err := net.Dial("tcp", addr)
	if err != nil {
		return err.Error()
	}
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.WriteString(c, "hello"); err != nil {
		return err.Error()
	}
	_ = c.(*net.TCPConn).CloseWrite()
	got, err := io.ReadAll(c)
	if err != nil {
		return err.Error()
	}
	return string(got)
}
