package api_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/proxy/api"
)

// A toxic that is refused changes nothing, and the API takes back whatever it says of one that it accepts.
func FuzzToxic(f *testing.F) {
	f.Add(`{"name":"t","type":"latency","stream":"Both","toxicity":0.5,"client":"127.0.0.0/8","attributes":{"Jitter":1}}`, `{"attributes":{"latency":9}}`)
	f.Add(`{"name":"t","type":"packet_loss","connections":2,"attributes":{"loss_rate":1e-3}}`, `{"toxicity":2}`)
	f.Add(`{"type":"slicer","attributes":{"average_size":"1"}}`, `{}`)
	f.Fuzz(func(t *testing.T, toxic, update string) {
		s := api.New(api.Options{})
		call := func(method, path, body string) (int, string) {
			reply := httptest.NewRecorder()
			s.ServeHTTP(reply, httptest.NewRequest(method, "http://127.0.0.1/proxies/"+path, strings.NewReader(body)))
			require.Less(t, reply.Code, 500, reply.Body)
			return reply.Code, reply.Body.String()
		}
		for _, name := range []string{"first", "second"} {
			require.NoError(t, s.Put(api.Proxy{Name: name, Upstream: "127.0.0.1:1", Disabled: true}))
		}
		listed := "[]\n"
		for _, change := range [][3]string{{"POST", "first/toxics", toxic}, {"PATCH", "first/toxics/t", update}} {
			status, described := call(change[0], change[1], change[2])
			if status == http.StatusOK {
				listed = "[" + strings.TrimSpace(described) + "]\n"
			}
			_, now := call("GET", "first/toxics", "")
			require.Equal(t, listed, now)
		}
		if described := strings.Trim(listed, "[]\n"); described != "" {
			_, again := call("POST", "second/toxics", described)
			require.JSONEq(t, described, again)
		}
	})
}
