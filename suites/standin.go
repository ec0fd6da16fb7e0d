package suites

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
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
	var sample func(name string) string
	sample = func(name string) string {
		if name == "items" {
			return config.Fill(reply.Item, sample)
		}
		return cmp.Or(map[string]string{"receipt": mark}[name], "0")
	}
	for _, f := range leaves(config.Fill(reply.Body, sample)) {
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
	receipts := s.apply(r, req.Writes)

	// The reply as a whole speaks of the first write.
	items := make([]string, len(req.Writes))
	values := func(i int) func(string) string {
		return func(name string) string {
			switch source, path, _ := strings.Cut(name, "."); {
			case source == "request":
				return inJSON(req.Field(path))
			case source == "item":
				return inJSON(req.ItemField(i, path))
			case name == "items":
				return strings.Join(items, ",")
			case i == len(items):
				return ""
			case name == "key":
				return inJSON(req.Writes[i].Key)
			}
			return receipts[i]
		}
	}
	for i := range items {
		items[i] = config.Fill(s.reply.Item, values(i))
	}
	for name, texts := range s.reply.Header() {
		w.Header().Set(name, config.Fill(texts[0], values(0)))
	}
	w.WriteHeader(s.reply.Status)
	_, _ = io.WriteString(w, config.Fill(s.reply.Body, values(0)))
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

// inJSON escapes text to stand between the quotes of a JSON string.
func inJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}
