package fakeserver

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// answerPreflight answers a CORS preflight, which is no attempt and meets no fault.
func answerPreflight(w http.ResponseWriter, r *http.Request) bool {
	method := r.Header.Get("Access-Control-Request-Method")
	if r.Method != http.MethodOptions || method == "" {
		return false
	}
	header := w.Header()
	allowOrigin(header, r)
	header.Set("Access-Control-Allow-Methods", method)
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}

// allowOrigin names each header to expose: a page cannot read Retry-After
// otherwise, and * does not work with credentials.
func allowOrigin(header http.Header, r *http.Request) {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return
	}
	header.Set("Access-Control-Expose-Headers", strings.Join(append(slices.Sorted(maps.Keys(header)), "Date"), ", "))
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Allow-Credentials", "true")
	header.Add("Vary", "Origin")
}
