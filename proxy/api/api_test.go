package api_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/deadzone/deadzone/proxy/api"
	"github.com/deadzone/deadzone/proxy/controlguard"
)

// create makes the proxy "echo", and returns its address.
func (s server) create(t *testing.T, toxics string) string {
	body := fmt.Sprintf(`{"name":"echo","upstream":%q,"toxics":[%s]}`, echoServer(t), toxics)
	return gjson.Get(s.must(t, http.StatusCreated, "POST /proxies", body), "listen").Str
}

func TestToxicsAtCreation(t *testing.T) {
	s := newServer(t, api.Options{})
	addr := s.create(t, `{"name":"cut","type":"limit_data","connections":2,"attributes":{"bytes":1}}`)
	assert.Equal(t, []string{"h", "h", "hello"}, []string{echo(addr), echo(addr), echo(addr)})
	assert.JSONEq(t, `{"name":"cut","type":"limit_data","stream":"downstream","toxicity":1,"connections":2,"attributes":{"bytes":1},"fired":2}`,
		s.must(t, http.StatusOK, "GET /proxies/echo/toxics/cut", ""))
}

func TestPopulateKeepsAProxyThatMatches(t *testing.T) {
	s := newServer(t, api.Options{})
	addr := s.create(t, `{"type":"limit_data","attributes":{"bytes":1}}`)
	upstream := gjson.Get(s.must(t, http.StatusOK, "GET /proxies/echo", ""), "upstream").Str
	populate := func(more string) {
		byName := strings.Replace(addr, "127.0.0.1", "localhost", 1)
		s.must(t, http.StatusCreated, "POST /populate", fmt.Sprintf(`[{"name":"echo","listen":%q,"upstream":%q%s}]`, byName, upstream, more))
	}
	populate("")
	assert.Equal(t, "h", echo(addr))
	populate(`,"toxics":[{"type":"limit_data","attributes":{"bytes":3}}]`)
	assert.Equal(t, "hel", echo(addr))
}

func TestOfflineAndResetConnections(t *testing.T) {
	s := newServer(t, api.Options{})
	addr := s.create(t, "")
	c, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	defer c.Close()
	_, _ = io.WriteString(c, "x")
	_, err = c.Read(make([]byte, 1))
	require.NoError(t, err)
	s.must(t, http.StatusNoContent, "POST /proxies/echo/reset_connections", "")
	_, err = c.Read(make([]byte, 1))
	assert.ErrorIs(t, err, syscall.ECONNRESET)

	s.must(t, http.StatusOK, "PATCH /proxies/echo", `{"offline":true}`)
	assert.Contains(t, echo(addr), "reset")
	s.must(t, http.StatusNoContent, "POST /reset", "")
	assert.Equal(t, "hello", echo(addr))
}

func TestARefusedCallChangesNothing(t *testing.T) {
	s := newServer(t, api.Options{})
	addr, taken := s.create(t, `{"name":"slow","type":"latency"}`), listen(t).Addr().String()
	before := s.must(t, http.StatusOK, "GET /proxies", "")
	for _, bad := range []struct {
		call, body string
		status     int
		says       string
	}{
		{"POST /proxies/echo/toxics", `{"type":"noop","toxicty":0}`, 400, "toxicty"},
		{"POST /proxies/echo/toxics", `{"type":"latency","attributes":{"latncy":1}}`, 400, "latncy"},
		{"POST /proxies/echo/toxics", `{"type":"noop"} {}`, 400, "more text"},
		{"POST /proxies/echo/toxics", strings.Repeat(" ", 8<<20+1), 413, "8 MiB"},
		{"PATCH /proxies/echo/toxics/slow", `{"stream":"upstream"}`, 400, "stream cannot be changed"},
		{"PATCH /proxies/echo/toxics/slow", `{"toxicity":50}`, 400, "from 0 to 1"},
		{"PATCH /proxies/echo", `{"upstream":"6379"}`, 400, "not host:port"},
		{"PATCH /proxies/echo", `{"listen":"` + taken + `"}`, 500, taken},
		{"POST /populate", `[{"name":"echo","listen":"` + taken + `","upstream":"` + addr + `"}]`, 500, taken},
		{"POST /proxies", `{"name":"b","upstream":"` + addr + `","toxics":[{"type":"noop"},{"type":"noop"}]}`, 409, "toxic 2"},
	} {
		assert.Contains(t, s.must(t, bad.status, bad.call, bad.body), bad.says)
		assert.JSONEq(t, before, s.must(t, http.StatusOK, "GET /proxies", ""), bad.says)
	}
	assert.Equal(t, "hello", echo(addr))
}

func TestWhoMayCall(t *testing.T) {
	s := newServer(t, api.Options{})
	s.must(t, http.StatusForbidden, "POST /reset", "", "User-Agent", "Mozilla/5.0")
	s.must(t, http.StatusForbidden, "POST /reset", "", "Origin", "http://page.test")
	s.must(t, http.StatusForbidden, "POST /reset", "", "Host", "rebound.test")

	s = newServer(t, api.Options{Guard: controlguard.Guard{Origins: []string{"http://page.test"}}})
	s.must(t, http.StatusNoContent, "POST /reset", "", "Origin", "http://page.test", "User-Agent", "Mozilla/5.0")

	s = newServer(t, api.Options{Token: "sesame", ProxyMetrics: true})
	s.must(t, http.StatusUnauthorized, "GET /metrics", "")
	s.must(t, http.StatusUnauthorized, "GET /version", "", "Authorization", "Bearer sesam")
	s.must(t, http.StatusOK, "GET /version", "", "Authorization", "Bearer sesame")
}

func TestMetrics(t *testing.T) {
	s := newServer(t, api.Options{ProxyMetrics: true, RuntimeMetrics: true})
	addr := s.create(t, `{"name":"cut","type":"limit_data","attributes":{"bytes":2}}`)
	require.Equal(t, "he", echo(addr))
	metrics := s.must(t, http.StatusOK, "GET /metrics", "")
	labels := `\{direction="downstream",listener="` + addr + `",proxy="echo",upstream="[^"]+"\}`
	assert.Regexp(t, `toxiproxy_proxy_received_bytes_total`+labels+` 5\n`, metrics)
	assert.Regexp(t, `toxiproxy_proxy_sent_bytes_total`+labels+` 2\n`, metrics)
	assert.Contains(t, metrics, `deadzone_toxic_fired_total{proxy="echo",toxic="cut"} 1`)
	assert.Contains(t, metrics, "go_goroutines")
}
