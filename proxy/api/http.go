package api

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// toxiproxyVersion is the release whose API this is. Clients choose their calls by it.
const toxiproxyVersion = "2.13.0"

const maxBody = 8 << 20

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, status int, e endpoint) { mux.Handle(pattern, s.serve(status, e)) }

	route("GET /version", http.StatusOK, func(*call) (any, error) { return map[string]string{"version": toxiproxyVersion}, nil })
	route("POST /reset", http.StatusNoContent, s.resetAll)
	route("POST /populate", http.StatusCreated, s.populate)
	route("GET /proxies", http.StatusOK, s.listProxies)
	route("POST /proxies", http.StatusCreated, s.createProxy)
	route("GET /proxies/{proxy}", http.StatusOK, showProxy)
	route("DELETE /proxies/{proxy}", http.StatusNoContent, s.deleteProxy)
	route("POST /proxies/{proxy}/reset_connections", http.StatusNoContent, resetConnections)
	route("GET /proxies/{proxy}/toxics", http.StatusOK, listToxics)
	route("POST /proxies/{proxy}/toxics", http.StatusOK, createToxic)
	route("GET /proxies/{proxy}/toxics/{toxic}", http.StatusOK, showToxic)
	route("DELETE /proxies/{proxy}/toxics/{toxic}", http.StatusNoContent, deleteToxic)
	for _, method := range []string{http.MethodPost, http.MethodPatch} {
		route(method+" /proxies/{proxy}", http.StatusOK, updateProxy)
		route(method+" /proxies/{proxy}/toxics/{toxic}", http.StatusOK, updateToxic)
	}
	if s.options.ProxyMetrics || s.options.RuntimeMetrics {
		mux.Handle("/metrics", s.metrics())
	}
	return mux
}

// admit makes Toxiproxy's own checks, on requests that the guard has let through.
func (s *Server) admit(next http.Handler) http.Handler {
	bearer := []byte("Bearer " + s.options.Token)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := rand.Text()
		w.Header().Set("X-Toxiproxy-Request-Id", id)
		s.options.Logger.Debug("request", "id", id, "method", r.Method, "path", r.URL.Path, "client", r.RemoteAddr)
		switch {
		case strings.HasPrefix(r.UserAgent(), "Mozilla/") && len(s.options.Guard.Origins) == 0:
			reply(w, errBrowser.Status, errBrowser)
		case s.options.Token != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), bearer) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			reply(w, errToken.Status, errToken)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// A call is a request whose body has been read and whose proxy, if it names one, found.
type call struct {
	body  []byte
	proxy *entry
	toxic string
}

func (c *call) decode(into any) error {
	if err := decode(c.body, into); err != nil {
		return badBody(err)
	}
	return nil
}

// An endpoint runs under the server's lock. If it returns both a result and an
// error, the result is the body and the error gives the status.
type endpoint func(*call) (any, error)

func (s *Server) serve(success int, e endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := s.invoke(e, w, r)
		if err == nil {
			reply(w, success, result)
			return
		}
		f := failureOf(err)
		if result == nil {
			result = f
		}
		reply(w, f.Status, result)
	}
}

func (s *Server) invoke(e endpoint, w http.ResponseWriter, r *http.Request) (any, error) {
	body, err := io.ReadAll(transform.NewReader(http.MaxBytesReader(w, r.Body, maxBody), unicode.BOMOverride(transform.Nop)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &failure{Status: http.StatusRequestEntityTooLarge, Message: "the request body is over 8 MiB"}
	} else if err != nil {
		return nil, badBody(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	name := r.PathValue("proxy")
	c := &call{body: body, proxy: s.proxies[name], toxic: r.PathValue("toxic")}
	if name != "" && c.proxy == nil {
		return nil, errProxyNotFound
	}
	return e(c)
}

func reply(w http.ResponseWriter, status int, body any) {
	if body == nil {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}
