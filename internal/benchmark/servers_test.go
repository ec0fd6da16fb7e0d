//go:build bench && linux

package benchmark

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/deadzone/deadzone/internal/testenv"
)

// server is a deadzone command that serves until its test ends.
type server struct {
	*testing.T
	pid  int
	urls []string
}

// serve starts the command, and waits until it has named that many ports.
func serve(t *testing.T, ports int, args ...string) *server {
	cmd := exec.CommandContext(t.Context(), testenv.Deadzone(t), append(args, "--port=0")...)
	cmd.Dir = t.TempDir()
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context kills it
	s, address := &server{T: t, pid: cmd.Process.Pid}, regexp.MustCompile(`127\.0\.0\.1:\d+`)
	for lines := bufio.NewScanner(output); len(s.urls) < ports; {
		require.True(t, lines.Scan(), "deadzone %s ended", args[0])
		if found := address.FindString(lines.Text()); found != "" {
			s.urls = append(s.urls, "http://"+found)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	return s
}

func (s *server) cpu() time.Duration {
	var spent unix.Timespec
	// This is the clock that clock_getcpuclockid gives.
	require.NoError(s, unix.ClockGettime(int32(^s.pid<<3|2), &spent))
	return time.Duration(spent.Nano())
}

// measure reports the server's CPU time for some calls of do.
func (s *server) measure(what string, times int, do func(i int)) {
	s.Helper()
	before := s.cpu()
	for i := range times {
		do(i)
	}
	s.Logf("%-42s CPU %s", what, (s.cpu() - before).Round(100*time.Microsecond))
}

// call requires a 2xx. Headers are pairs of name and value.
func (s *server) call(method, url, body string, headers ...string) {
	request, err := http.NewRequestWithContext(s.Context(), method, url, strings.NewReader(body))
	require.NoError(s, err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	require.NoError(s, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	require.NoError(s, err)
	require.Equal(s, 2, reply.StatusCode/100, "%s %s: %.300s", method, url, text)
}

// order is a write of about that many bytes, with the variety of a real one.
func order(entity, size int) string {
	const line = `{"sku":"crate-4711","label":"Äpfel \"Boskoop\"","kg":12.5},`
	return fmt.Sprintf(`{"entity":"e%d","type":"order.placed","payload":{"note":"dz%020[1]d","lines":[%s{}]}}`, entity, strings.Repeat(line, size/len(line)))
}

func TestBenchProxyAPI(t *testing.T) {
	tenfold(t, 100, func(t *testing.T, n int) {
		echo := testenv.ServeTCP(t, func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
		s := serve(t, 1, "proxy", "--proxy-metrics")
		api := s.urls[0]
		proxy := func(i int) string { return fmt.Sprintf(`{"name":"p%d","upstream":%q}`, i, echo) }
		var all []string
		for i := range n {
			all = append(all, proxy(n+i))
		}
		s.measure("create proxies, one by one", n, func(i int) { s.call("POST", api+"/proxies", proxy(i)) })
		s.measure("populate as many", 1, func(int) { s.call("POST", api+"/populate", "["+strings.Join(all, ",")+"]") })
		s.measure("add toxics to one proxy", n, func(i int) {
			s.call("POST", api+"/proxies/p0/toxics", fmt.Sprintf(`{"name":"t%d","type":"latency"}`, i))
		})
		s.measure("change each toxic", n, func(i int) { s.call("PATCH", fmt.Sprint(api, "/proxies/p0/toxics/t", i), `{"toxicity":0.5}`) })
		s.measure("list the proxies", 1, func(int) { s.call("GET", api+"/proxies", "") })
		s.measure("read the metrics", 1, func(int) { s.call("GET", api+"/metrics", "") })
		s.measure("reset", 1, func(int) { s.call("POST", api+"/reset", "") })
		s.measure("delete proxies", n, func(i int) { s.call("DELETE", fmt.Sprint(api, "/proxies/p", i), "") })
	})
}

func TestBenchFakeControlAPI(t *testing.T) {
	tenfold(t, 1000, func(t *testing.T, n int) {
		s := serve(t, 2, "fake", "--control-port=0", fmt.Sprint("--journal=", n))
		fake, control := s.urls[0], s.urls[1]
		s.measure("add faults and canned replies, one by one", n, func(i int) {
			s.call("POST", control+"/script", fmt.Sprintf(`{"faults":[{"path":"/orders/%d","status":202}],"canned":[{"path":"/rates/%[1]d"}]}`, i))
		})
		s.measure("list the faults", 1, func(int) { s.call("GET", control+"/faults", "") })
		s.measure("ask for each canned reply", n, func(i int) { s.call("GET", fmt.Sprint(fake, "/rates/", i), "") })
		s.measure("meet each fault with a 1 KB write", n, func(i int) {
			s.call("POST", fmt.Sprint(fake, "/orders/", n-1-i), order(i, 1000), "Authorization", fmt.Sprint("Bearer secret-", i))
		})
		s.measure("read the full journal", 1, func(int) { s.call("GET", control+"/journal", "") })
		s.measure("verify", 1, func(int) { s.call("GET", control+"/verify", "") })
		s.measure("issue tokens", n, func(i int) { s.call("POST", control+"/token", fmt.Sprintf(`{"user":"u%d"}`, i)) })
		s.measure("reset", 1, func(int) { s.call("POST", control+"/reset", "") })
	})
}

func TestBenchServe(t *testing.T) {
	tenfold(t, 1000, func(t *testing.T, n int) {
		s := serve(t, 1, "serve", "--token=ana=ana", "--db=server.db")
		call := func(method, path, body string, key int) {
			s.call(method, s.urls[0]+path, body, "Authorization", "Bearer ana", "Idempotency-Key", fmt.Sprint(key))
		}
		s.measure("writes of 200 bytes", n, func(i int) { call("POST", "/v1/mutations", order(i, 200), i) })
		s.measure("list the writes", 1, func(int) { call("GET", "/v1/mutations", "", 0) })
		s.measure("list the entities", 1, func(int) { call("GET", "/v1/entities", "", 0) })
		s.measure("list one entity's writes, 100 times", 100, func(i int) { call("GET", fmt.Sprint("/v1/mutations?entity=e", i), "", 0) })
		large := order(n, 1000*n)
		for _, what := range []string{"one write", "the replay"} {
			s.measure(fmt.Sprintf("%s of %d MB", what, n/1000), 1, func(int) { call("POST", "/v1/mutations", large, n) })
		}
	})
}
