package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/deadzone/deadzone/fakeserver"
)

// Every reply is JSON, a refused call adds no fault, and the faults that are listed can be scripted again.
func FuzzControl(f *testing.F) {
	f.Add(`{"faults":[{"do":"delay","for":"1s","times":"always","header":{"X-A":"b"}},{"status":503,"chance":0.5,"retry_at":"2s"}]}`)
	f.Add("canned: {path: /me, body: x} # one")
	f.Add(`{"write":"any"}`)
	f.Add(`{"user":"ana"}`)
	fake, err := fakeserver.Start(fakeserver.Config{})
	require.NoError(f, err)
	f.Cleanup(fake.Close)
	control := fakeControl(fake)
	f.Fuzz(func(t *testing.T, body string) {
		call := func(method, path, body string) (int, string) {
			reply := httptest.NewRecorder()
			control.ServeHTTP(reply, httptest.NewRequest(method, path, strings.NewReader(body)))
			require.True(t, json.Valid(reply.Body.Bytes()), reply.Body)
			require.Contains(t, []int{200, 400, 413}, reply.Code)
			return reply.Code, reply.Body.String()
		}
		fake.Reset()
		for _, path := range []string{"/release", "/token", "/heal"} {
			call("POST", path, body)
		}
		if status, _ := call("POST", "/script", body); status != http.StatusOK {
			require.Empty(t, fake.Faults())
		}
		_, listed := call("GET", "/faults", "")
		if len(gjson.Parse(listed).Array()) > 0 {
			fake.Reset()
			status, complaint := call("POST", "/script", `{"faults":`+strings.ReplaceAll(listed, `,"fired":0}`, "}")+"}")
			require.Equal(t, http.StatusOK, status, complaint)
			_, again := call("GET", "/faults", "")
			require.Equal(t, listed, again)
		}
	})
}
