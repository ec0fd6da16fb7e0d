package fakeserver

import (
	"net/http"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// writeLog is what the fake remembers about writes from one attempt to the next.
type writeLog struct {
	byTracer map[string]*writeState
	byKey    map[routedKey][]dialect.Write
}

type writeState struct {
	attempts int
	// deliveries counts attempts that have reached the server, or still may.
	deliveries int
}

type routedKey struct{ method, path, key string }

// attribute numbers the writes that a request carries. A request that has lost
// its tracer, as one with an emptied body has, is known by its key.
func (l *writeLog) attribute(r *http.Request, read dialect.Request) []Write {
	if l.byTracer == nil {
		l.byTracer, l.byKey = map[string]*writeState{}, map[routedKey][]dialect.Write{}
	}
	carried := read.Writes
	if key := (routedKey{r.Method, r.URL.Path, read.Key}); read.Key != "" {
		if len(carried) > 0 {
			l.byKey[key] = carried
		} else {
			for _, w := range l.byKey[key] {
				carried = append(carried, read.Emptied(w))
			}
		}
	}
	var writes []Write
	for _, w := range carried {
		state := l.byTracer[w.Tracer]
		if state == nil {
			state = new(writeState)
			l.byTracer[w.Tracer] = state
		}
		state.attempts++
		writes = append(writes, Write{Write: w, Number: state.attempts})
	}
	return writes
}

func (l *writeLog) addDeliveries(writes []Write, n int) {
	for _, w := range writes {
		if state := l.byTracer[w.Tracer]; state != nil {
			state.deliveries += n
		}
	}
}

func (l *writeLog) mayBeApplied(w Write) bool { return l.byTracer[w.Tracer].deliveries > 0 }
