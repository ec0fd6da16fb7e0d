package controlguard_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/proxy/controlguard"
)

const (
	served  = http.StatusAccepted
	refused = http.StatusForbidden
)

func call(g controlguard.Guard, method, host string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "/reset", nil)
	r.Host = host
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	g.Wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(served) })).ServeHTTP(w, r)
	return w
}

func TestHosts(t *testing.T) {
	g := controlguard.Guard{Hosts: []string{"Toxiproxy"}}
	for host, want := range map[string]int{
		"127.0.0.1:8474": served, "[::1]:8474": served, "LOCALHOST": served, "localhost.:1": served,
		"app.localhost:1": served, "toxiproxy:8474": served,
		"other.test:8474": refused, "localhost.other.test": refused, "127.0.0.1.other.test": refused, "notlocalhost": refused,
	} {
		assert.Equal(t, want, call(g, "POST", host).Code, host)
	}
	assert.Equal(t, served, call(controlguard.Guard{Hosts: []string{"*"}}, "POST", "other.test").Code)
}

func TestPages(t *testing.T) {
	const page = "http://localhost:5173"
	g := controlguard.Guard{Origins: []string{page}}
	assert.Equal(t, refused, call(controlguard.Guard{}, "POST", "localhost", "Origin", page).Code)
	assert.Equal(t, refused, call(g, "POST", "localhost", "Origin", "null").Code)
	assert.Equal(t, refused, call(g, "GET", "localhost", "Sec-Fetch-Site", "cross-site").Code)
	assert.Equal(t, served, call(g, "GET", "localhost", "Sec-Fetch-Site", "none").Code)
	assert.Equal(t, served, call(g, "POST", "localhost", "Sec-Fetch-Mode", "cors").Code, "Node's fetch")
	assert.Equal(t, served, call(g, "POST", "localhost", "Origin", page, "Sec-Fetch-Site", "same-site").Code)

	preflight := call(g, "OPTIONS", "localhost", "Origin", page, "Access-Control-Request-Method", "DELETE")
	assert.Equal(t, http.StatusNoContent, preflight.Code)
	assert.Equal(t, page, preflight.Header().Get("Access-Control-Allow-Origin"))
	assert.Equal(t, "DELETE", preflight.Header().Get("Access-Control-Allow-Methods"))
}

func TestValidate(t *testing.T) {
	assert.NoError(t, controlguard.Guard{Hosts: []string{"*", "a.test"}, Origins: []string{"*", "http://a.test:1"}}.Validate())
	assert.ErrorContains(t, controlguard.Guard{Hosts: []string{"a.test:1"}}.Validate(), "bare name")
	assert.ErrorContains(t, controlguard.Guard{Origins: []string{"http://a.test/"}}.Validate(), "no path")
	assert.ErrorContains(t, controlguard.Guard{Origins: []string{"localhost:5173"}}.Validate(), "scheme")
}
