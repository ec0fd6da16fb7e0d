package demo

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/reference/idempotency"
)

const keptEntries = 200

// entry is one line of the timeline.
type entry struct {
	ID      int       `json:"id"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	What    string    `json:"what"`
	Outcome string    `json:"outcome,omitempty"`
	Good    bool      `json:"good"`
	Fault   string    `json:"fault,omitempty"`
}

type timeline struct {
	mu       sync.Mutex
	entries  []entry
	added    int
	attempts map[string]int // by key
	changed  chan struct{}
}

func newTimeline() *timeline {
	return &timeline{attempts: map[string]int{}, changed: make(chan struct{})}
}

func (t *timeline) list() []entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append([]entry{}, t.entries...)
}

// nextChange returns a channel that is closed by the next announcement.
func (t *timeline) nextChange() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changed
}

func (t *timeline) announce() {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.changed)
	t.changed = make(chan struct{})
}

func (t *timeline) say(actor, what string) {
	t.add(entry{At: time.Now(), Actor: actor, What: what})
}

// add keeps the entries in order of their start, though an attempt is added at its end.
func (t *timeline) add(e entry) {
	defer t.announce()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.added++
	e.ID = t.added
	t.entries = append(t.entries[max(0, len(t.entries)-keptEntries+1):], e)
	slices.SortStableFunc(t.entries, func(a, b entry) int { return a.At.Compare(b.At) })
}

func (t *timeline) countAttempt(key string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.attempts[key]++
	return t.attempts[key]
}

// observePhone leaves out reads, which come every second and change nothing.
func (t *timeline) observePhone(a fakeserver.Attempt) {
	if a.Ended.IsZero() || a.Method != http.MethodPost {
		return
	}
	e := entry{At: a.Received, Actor: "phone", What: "Gets a new token", Fault: faultOf(a)}
	if a.Kind != fakeserver.KindToken {
		key := strings.Trim(a.Header.Get("Idempotency-Key"), `"`)
		e.What = fmt.Sprintf("Key %.4s…, attempt %d", key, t.countAttempt(key))
		e.Outcome, e.Good = outcomeOf(a)
	}
	t.add(e)
}

func (t *timeline) observeNotification(a fakeserver.Attempt) {
	if a.Ended.IsZero() {
		return
	}
	e := entry{At: a.Received, Actor: "server", What: "Notifies the depot", Fault: faultOf(a)}
	switch {
	case a.Reply == nil:
		e.Outcome = "No answer, so it is not sent again"
	case a.Reply.Status == http.StatusOK:
		e.Outcome, e.Good = "Delivered", true
	default:
		e.Outcome = fmt.Sprint(a.Reply.Status, " refused")
	}
	t.add(e)
}

func faultOf(a fakeserver.Attempt) string {
	if a.Fault == nil {
		return ""
	}
	return a.Fault.String()
}

func outcomeOf(a fakeserver.Attempt) (outcome string, good bool) {
	switch {
	case a.Server != nil && a.Server.Meaning == dialect.Saved:
		saved := gjson.ParseBytes(a.Server.Body)
		verb := "applied"
		if a.Server.Header.Get(idempotency.ReplayedHeader) != "" {
			verb = "replayed, not applied again"
		}
		return fmt.Sprintf("%d %s: %s v%d", a.Server.Status, verb, saved.Get("entity"), saved.Get("version").Int()), true
	case a.Reply != nil:
		return fmt.Sprint(a.Reply.Status, " ", a.Reply.Meaning), false
	default:
		return "No reply", false
	}
}
