package dialecttest_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// server is a correct backend, unless a field gives it a bug. GET lists its effects.
type server struct {
	decode func(*http.Request) []item
	// show is the probe. The default lists every effect, oldest first.
	show   func([]item) []item
	apiKey string
	lag    time.Duration // before an effect shows
	// answer words a reply. The default sends the status as it is.
	answer func(status int, id string) (int, string)

	forgets bool // bug: applies every attempt
}

type backend struct {
	server
	mu      sync.Mutex
	notes   map[string]string // by key
	effects []item
}

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if b.apiKey != "" && r.Header.Get("X-Api-Key") != b.apiKey {
		http.Error(w, `{"error":"who are you?"}`, http.StatusUnauthorized)
		return
	}
	if r.Method == http.MethodGet {
		fmt.Fprint(w, b.list())
		return
	}
	if r.Header.Get("Content-Encoding") == "gzip" {
		plain, err := gzip.NewReader(r.Body)
		if err != nil {
			return
		}
		r.Body = plain
	}
	status, id := b.apply(b.decode(r))
	body := fmt.Sprintf(`{"id":%q}`, id)
	if b.answer != nil {
		status, body = b.answer(status, id)
	}
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

func (b *backend) list() []item {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.show != nil {
		return b.show(slices.Clone(b.effects))
	}
	return slices.Clone(b.effects)
}

func (b *backend) apply(items []item) (status int, id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(items) == 0 || items[0].note == "" {
		return http.StatusBadRequest, ""
	}
	for _, it := range items {
		switch first, seen := b.notes[it.key]; {
		case !seen || it.key == "" || b.forgets:
			b.notes[it.key] = it.note
			if b.lag == 0 {
				b.effects = append(b.effects, it)
				continue
			}
			time.AfterFunc(b.lag, func() {
				b.mu.Lock()
				defer b.mu.Unlock()
				b.effects = append(b.effects, it)
			})
		case first != it.note:
			return http.StatusUnprocessableEntity, ""
		}
	}
	return http.StatusCreated, "order-" + items[0].key
}

// text is the value at a dotted path in a JSON body.
func text(value any, path string) string {
	for name := range strings.SplitSeq(path, ".") {
		fields, _ := value.(object)
		value = fields[name]
	}
	found, _ := value.(string)
	return found
}

func readJSON(r *http.Request) (value any) {
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &value) // a cut body is then refused for having no note
	return value
}

func latestOfEach(effects []item) (latest []item) {
	for i, it := range effects {
		if !slices.ContainsFunc(effects[i+1:], func(later item) bool { return later.entity == it.entity }) {
			latest = append(latest, it)
		}
	}
	return latest
}
