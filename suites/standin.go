package suites

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/suites/config"
)

const standInEffectsPath = "/deadzone/effects"

// WithStandIn returns the target with its server replaced by the stand-in that
// its config describes.
func (t Target) WithStandIn() Target {
	t.Config.Server.Effects = config.Effects{Get: standInEffectsPath}
	t.Server = handlerServer{
		Traits{Name: "deadzone stand-in", CannotKill: "the stand-in keeps nothing across a restart", Wire: StandInWire},
		func(context.Context, Place) (http.Handler, error) {
			return &standIn{dialect: t.Config.Dialect, reply: *t.Config.Server.StandIn, receipts: map[string]string{}}, nil
		},
	}
	return t
}

// standIn is a correct backend for any dialect: it applies what a key carries
// the first time that it sees the key.
type standIn struct {
	dialect dialect.Dialect
	reply   config.StandIn

	mu       sync.Mutex
	receipts map[string]string // by key
	effects  []string
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	effects := s.effects
	s.mu.Unlock()
	if r.URL.Path == standInEffectsPath {
		_, _ = io.WriteString(w, strings.Join(effects, "\n"))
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
	receipts := s.apply(req.Writes)

	values := func(item dialect.Write, receipt, items string) func(string) string {
		return func(name string) string {
			if path, ok := strings.CutPrefix(name, "request."); ok {
				return inJSON(req.Field(path))
			}
			if path, ok := strings.CutPrefix(name, "item."); ok {
				return inJSON(dialect.Lookup([]byte(item.Content), path).String())
			}
			return map[string]string{"receipt": receipt, "key": inJSON(cmp.Or(item.Key, req.Key)), "items": items}[name]
		}
	}
	items := make([]string, len(req.Writes))
	for i, item := range req.Writes {
		items[i] = config.Fill(s.reply.Item, values(item, receipts[i], ""))
	}
	whole := values(dialect.Write{}, cmp.Or(receipts...), strings.Join(items, ","))
	wording := s.reply.Wording
	if wording.Body == "" && wording.Status != http.StatusNoContent {
		wording.Body = `{"receipt":"{{receipt}}"}`
	}
	for name, texts := range wording.Header() {
		w.Header().Set(name, config.Fill(texts[0], whole))
	}
	w.WriteHeader(cmp.Or(wording.Status, http.StatusOK))
	_, _ = io.WriteString(w, config.Fill(wording.Body, whole))
}

// apply returns a receipt for each write. A key may cover several writes of one request.
func (s *standIn) apply(writes []dialect.Write) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	receipts := make([]string, len(writes))
	isNew := map[string]bool{"": true}
	for i, w := range writes {
		if w.Key == "" || s.receipts[w.Key] == "" {
			s.receipts[w.Key], isNew[w.Key] = strings.ToLower(rand.Text()), true
		}
		if isNew[w.Key] {
			s.effects = append(s.effects, w.Tracer)
		}
		if s.dialect.Batch.Key != "" && w.Key != "" {
			delete(isNew, w.Key) // an item's key covers that item alone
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
