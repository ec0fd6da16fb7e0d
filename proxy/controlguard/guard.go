// Package controlguard keeps web pages away from a control API.
//
// Listening on loopback is not enough: any page open in the user's browser can
// post to localhost, or point a name of its own at 127.0.0.1 and read the replies.
package controlguard

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Guard says who may call beyond the default: programs other than browsers,
// that name the server by an IP address or as localhost. "*" allows any.
type Guard struct {
	// Hosts are further names that the server may be called by, without ports.
	Hosts []string
	// Origins are the pages that may call, such as "http://localhost:5173".
	Origins []string
}

// Validate reports an entry that could never match.
func (g Guard) Validate() error {
	for _, host := range g.Hosts {
		if host == "" || strings.ContainsAny(host, ":/ ") {
			return fmt.Errorf("allowed host %q must be a bare name, such as proxy.internal", host)
		}
	}
	for _, origin := range g.Origins {
		u, err := url.Parse(origin)
		if origin != "*" && (err != nil || u.Host == "" || !strings.EqualFold(origin, u.Scheme+"://"+u.Host)) {
			return fmt.Errorf("allowed origin %q must have a scheme and no path, such as http://localhost:5173", origin)
		}
	}
	return nil
}

// Wrap answers 403, with a JSON error, to requests that are not allowed. For
// allowed pages it sets the CORS headers and answers preflights.
func (g Guard) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reason := g.refusal(r); reason != "" {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusForbidden)
			_ = json.NewEncoder(w).Encode(map[string]any{"error": reason, "status": http.StatusForbidden})
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Add("Vary", "Origin")
			if method := r.Header.Get("Access-Control-Request-Method"); r.Method == http.MethodOptions && method != "" {
				w.Header().Set("Access-Control-Allow-Methods", method)
				w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
				w.WriteHeader(http.StatusNoContent)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (g Guard) refusal(r *http.Request) string {
	host := strings.ToLower(strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), "."))
	if _, err := netip.ParseAddr(host); err != nil && !isLocalhost(host) && !allows(g.Hosts, host) {
		return fmt.Sprintf("the host name %q is not allowed: use an IP address, or allow it with --allow-host", host)
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	switch {
	case origin != "" && !allows(g.Origins, origin):
		return fmt.Sprintf("the web page at %q is not allowed: allow it with --allow-origin", origin)
	case origin == "" && site != "" && site != "none": // "none" is the user's own address bar
		return "web pages are not allowed"
	}
	return ""
}

// No stranger can point these names anywhere. HTTP/1.0 sends no name at all.
func isLocalhost(host string) bool {
	return host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

func allows(list []string, value string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return entry == "*" || strings.EqualFold(entry, value) })
}
