package demo_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/deadzone/deadzone/internal/demo"
)

// The pages are tested in a browser, by `npm run test:browser` in reference/web.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T) (panel, dashboard string) {
	web := t.TempDir()
	for _, page := range []string{"dashboard", "panel"} {
		require.NoError(t, os.Mkdir(filepath.Join(web, page), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(web, page, "index.html"), []byte(page), 0o644))
	}
	d, err := demo.Start(t.Context(), web)
	require.NoError(t, err)
	site := httptest.NewServer(d)
	t.Cleanup(func() {
		site.Close()
		require.NoError(t, d.Close())
	})
	return site.URL + "/", d.DashboardURL()
}

// do returns a status of 0 if the connection broke.
func do(t *testing.T, method, url, body string, header http.Header) (status int, reply string) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header, request.Close = header, true
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func flip(t *testing.T, panel, name string) int {
	status, _ := do(t, http.MethodPost, panel+"switches/"+name, "", http.Header{})
	return status
}

func TestLostAckShowsOnTheTimeline(t *testing.T) {
	panel, dashboard := start(t)
	_, token := do(t, http.MethodPost, dashboard+"deadzone/token", `{"user":"ana"}`, http.Header{})
	header := http.Header{
		"Authorization":   {"Bearer " + gjson.Get(token, "token").String()},
		"Content-Type":    {"application/json"},
		"Idempotency-Key": {"abcdef"},
	}
	// Pressed twice, a switch still waits for one request.
	flip(t, panel, "lose-ack")
	flip(t, panel, "lose-ack")
	for _, want := range []int{0, http.StatusCreated} {
		status, _ := do(t, http.MethodPost, dashboard+"v1/mutations", `{"entity":"shipment-1","type":"t","payload":{}}`, header)
		require.Equal(t, want, status)
	}

	stream, err := http.Get(panel + "view")
	require.NoError(t, err)
	defer stream.Body.Close()
	var outcomes []string
	for lines := bufio.NewScanner(stream.Body); len(outcomes) < 2 && lines.Scan(); {
		if view, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			require.NoError(t, json.Unmarshal([]byte(gjson.Get(view, `timeline.#(what%"Key abcd*")#.outcome`).Raw), &outcomes))
		}
	}
	require.Equal(t, []string{"201 applied: shipment-1 v2", "201 replayed, not applied again: shipment-1 v2"}, outcomes)
}

func TestOfflineCutsTheDashboardsOwnFiles(t *testing.T) {
	panel, dashboard := start(t)
	for _, step := range [][2]string{{"offline", ""}, {"online", "dashboard"}} {
		flip(t, panel, step[0])
		_, page := do(t, http.MethodGet, dashboard, "", http.Header{})
		require.Equal(t, step[1], page)
	}
}

func TestRefusals(t *testing.T) {
	_, err := demo.Start(t.Context(), t.TempDir())
	require.ErrorContains(t, err, "npm run build")

	panel, dashboard := start(t)
	require.Equal(t, http.StatusNotFound, flip(t, panel, "unheard-of"))
	status, _ := do(t, http.MethodPost, panel+"switches/offline", "", http.Header{"Sec-Fetch-Site": {"cross-site"}})
	require.Equal(t, http.StatusForbidden, status)
	status, _ = do(t, http.MethodPost, dashboard+"v1/mutations", "{}", http.Header{"Idempotency-Key": {"k"}})
	require.Equal(t, http.StatusUnauthorized, status)
}
