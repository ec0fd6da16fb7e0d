package suites

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/suites/config"
)

const standInEffectsPath = "/deadzone/effects"

// WithStandIn returns the target with its server replaced by the stand-in that
// its config describes.
func (t Target) WithStandIn() Target {
	reply := *t.Config.Server.StandIn
	reply.Status = cmp.Or(reply.Status, http.StatusOK)
	if reply.Body == "" && reply.Status != http.StatusNoContent {
		reply.Body = `{"receipt":"{{receipt}}"}`
	}
	t.Config.Server.Effects, t.Config.Server.Receipt = config.Effects{Get: standInEffectsPath}, receiptPath(reply)
	t.Server = handlerServer{
		Traits{Name: "deadzone stand-in", CannotKill: "the stand-in keeps nothing across a restart", Wire: StandInWire},
		func(context.Context, Place) (http.Handler, error) {
			return &standIn{dialect: t.Config.Dialect, reply: reply, receipts: map[string]string{}}, nil
		},
	}
	return t
}

// receiptPath is where the reply's template puts the receipt; empty if nowhere.
func receiptPath(reply config.StandIn) string {
	const mark = "{{receipt}}"
	for _, f := range leaves(config.Sample(reply.Body, reply.Item)) {
		if strings.Contains(f.value, mark) {
			return f.path()
		}
	}
	return ""
}

// standIn is a correct backend for any dialect: it applies what a key carries
// the first time that it sees the key.
type standIn struct {
	dialect dialect.Dialect
	reply   config.StandIn

	mu       sync.Mutex
	receipts map[string]string // by key
	effects  []effect
}

type effect struct{ tracer, path string }

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == standInEffectsPath {
		_, _ = io.WriteString(w, s.listEffects())
		return
	}
	body, err := dialect.ReadBody(r.Body)
	var req dialect.Request
	if err == nil {
		req, err = s.dialect.Read(r.URL, r.Header, body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reply := req.Answer(s.reply.Wording, s.reply.Item, s.apply(r, req.Writes))
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, reply.Body)
}

func (s *standIn) listEffects() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list strings.Builder
	for _, e := range s.effects {
		list.WriteString(e.tracer + "\n")
	}
	return list.String()
}

// apply returns a receipt for each write.
func (s *standIn) apply(r *http.Request, writes []dialect.Write) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	// With no keys, what makes a retry safe is that a PUT replaces.
	if s.dialect.Key.None && r.Method == http.MethodPut && len(writes) > 0 {
		s.effects = slices.DeleteFunc(s.effects, func(e effect) bool { return e.path == r.URL.Path })
	}
	receipts := make([]string, len(writes))
	// A new key covers all the content that it came with: one item, or the whole request.
	covered := map[string]string{}
	applied := map[dialect.Write]bool{}
	for i, w := range writes {
		if w.Key == "" || s.receipts[w.Key] == "" {
			s.receipts[w.Key], covered[w.Key] = strings.ToLower(rand.Text()), w.Digest
		}
		repeatedItem := applied[w] && w.Key != "" && s.dialect.Batch.Key != ""
		if covered[w.Key] == w.Digest && !repeatedItem {
			s.effects, applied[w] = append(s.effects, effect{w.Tracer, r.URL.Path}), true
		}
		receipts[i] = s.receipts[w.Key]
	}
	return receipts
}
