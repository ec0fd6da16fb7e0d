package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// isolateServe keeps the caller's own settings out of a test, and returns its folder.
func isolateServe(t *testing.T) string {
	dir := t.TempDir()
	for name, value := range map[string]string{"DEADZONE_DIR": dir, "PORT": "0", "DEADZONE_DB": "", "DEADZONE_TOKENS": "", "DEADZONE_NOTIFY_URL": ""} {
		t.Setenv(name, value)
	}
	return dir
}

func runServe(ctx context.Context, stderr io.Writer, args ...string) (stdout string, err error) {
	var out strings.Builder
	cmd := serveCommand()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(append([]string{}, args...))
	cmd.SetOut(&out)
	cmd.SetErr(stderr)
	err = cmd.ExecuteContext(ctx)
	return out.String(), err
}

// startServe returns the server's URL, and a way to begin its shutdown.
func startServe(t *testing.T, args ...string) (url string, stop func()) {
	ctx, stop := context.WithCancel(t.Context())
	log, stderr := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		_, err := runServe(ctx, stderr, args...)
		stderr.CloseWithError(err)
		ended <- err
	}()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
	line, err := bufio.NewReader(log).ReadString('\n')
	require.NoError(t, err)
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line), stop
}

const servedWrite = `{"entity":"s1","type":"t","payload":{}}`

func postToServe(ctx context.Context, t *testing.T, url, token string, body io.Reader) (status int) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/mutations", body)
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Idempotency-Key": {"k"}, "Expect": {"100-continue"}}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	response.Body.Close()
	return response.StatusCode
}

func TestServeFinishesAWriteAtShutdown(t *testing.T) {
	dir := isolateServe(t)
	url, stop := startServe(t)
	body, rest := io.Pipe()
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() {
		stop()
		go func() {
			_, _ = io.WriteString(rest, servedWrite)
			rest.Close()
		}()
	}})
	assert.Equal(t, http.StatusCreated, postToServe(ctx, t, url, "test-ana", body))
	assert.FileExists(t, filepath.Join(dir, "server.db"))
}

func TestServeAndItsOperator(t *testing.T) {
	isolateServe(t)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer provider.Close()
	t.Setenv("DEADZONE_NOTIFY_URL", provider.URL)
	url, _ := startServe(t, "--token", "YWJj===ana", "--max-body=100", "--notify-timeout=1m")
	post := func(token, body string) int { return postToServe(t.Context(), t, url, token, strings.NewReader(body)) }
	operate := func(args ...string) string {
		out, err := runServe(t.Context(), io.Discard, args...)
		assert.NoError(t, err)
		return out
	}
	assert.Equal(t, http.StatusUnauthorized, post("test-ana", servedWrite))
	assert.Equal(t, http.StatusRequestEntityTooLarge, post("YWJj==", strings.Repeat(" ", 101)))
	assert.Equal(t, http.StatusCreated, post("YWJj==", servedWrite))

	require.Eventually(t, func() bool { return operate("notifications", "unknown") != "" }, time.Minute, 5*time.Millisecond)
	listed := gjson.Parse(operate("notifications"))
	assert.Equal(t, "the provider answered 502", listed.Get("detail").Str)
	assert.Contains(t, operate("resolve", listed.Get("id").Str, "delivered"), "is now delivered")
	assert.Empty(t, operate("notifications", "unknown"))

	assert.Equal(t, "replies dropped: 0\n", operate("prune", "1h"))
	require.Eventually(t, func() bool { return operate("prune", "1ns") == "replies dropped: 1\n" }, time.Minute, time.Millisecond)
	assert.Equal(t, http.StatusGone, post("YWJj==", servedWrite))
}

func TestServeRefusesBadSettings(t *testing.T) {
	dir := isolateServe(t)
	for args, want := range map[string]string{
		"--port=http":                   `not "http"`,
		"--token=hunter2":               "token 1 is not of the form TOKEN=USER",
		"--token=t=ana --token=t=ben":   "given to both ana and ben",
		"--notify-url=hunter2":          "notification URL must be",
		"--notify-timeout=0s":           "must be above zero",
		"--notify-resends=-1":           "cannot be negative",
		"notifications":                 "name the server's database with --db",
		"notifications lost":            `unknown state "lost"`,
		"resolve id forget":             `unknown decision "forget"`,
		"prune 30d":                     "such as 2160h",
		"--db=" + dir + "/no/server.db": "no such file or directory",
	} {
		_, err := runServe(t.Context(), io.Discard, strings.Fields(args)...)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.NoFileExists(t, filepath.Join(dir, "server.db"))

	for _, host := range []string{"", "0.0.0.0", "::"} {
		_, err := (&serveOptions{host: host}).users()
		assert.ErrorContains(t, err, "is not loopback")
	}
}
