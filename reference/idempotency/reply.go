package idempotency

import (
	"maps"
	"net/http"
)

// reply is a handler's answer, held back until its transaction has ended.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func record(handler http.Handler, r *http.Request) *reply {
	held := &reply{header: http.Header{}}
	handler.ServeHTTP(held, r)
	held.WriteHeader(http.StatusOK)
	return held
}

func (r *reply) Header() http.Header { return r.header }

func (r *reply) WriteHeader(status int) {
	if r.status == 0 && status >= http.StatusOK {
		r.status = status
	}
}

func (r *reply) Write(data []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.body = append(r.body, data...)
	return len(data), nil
}

// passing reports whether the client is expected to try again with the same key.
func (r *reply) passing() bool {
	switch r.status {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	}
	return r.status >= http.StatusInternalServerError
}

// replayableHeader leaves out what belongs to one attempt only. A stored cookie
// would be a secret at rest, and stale when replayed.
func (r *reply) replayableHeader() http.Header {
	header := maps.Clone(r.header)
	header.Del("Set-Cookie")
	header.Del("Date")
	return header
}

func (r *reply) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // a client that has gone will retry, and get the replay
}
