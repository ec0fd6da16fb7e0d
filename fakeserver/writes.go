package fakeserver

import (
	"crypto/sha256"
	"encoding/binary"
	"net/http"
	"slices"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// RememberedWrites is how many writes back, at least, the fake can number a
// write's attempts. It remembers up to twice as many.
const RememberedWrites = 100_000

// writeLog is what the fake remembers about writes from one attempt to the next.
type writeLog struct {
	byTracer recent[string, *writeState]
	byKey    recent[routedKey, []dialect.Write]
	// applied has the forgotten writes that may have been applied.
	applied bloomFilter
	// blind means that the server may have had a body that could not be searched, and so any write.
	blind bool
}

type writeState struct {
	attempts int
	// deliveries counts attempts that have reached the server, or still may.
	deliveries int
}

// routedKey is a digest of a key and its route, which may be of any length.
type routedKey [sha256.Size]byte

// attribute numbers the writes that a request carries.
func (l *writeLog) attribute(r *http.Request, read dialect.Request) (writes []Write, states []*writeState) {
	for _, w := range l.carried(r, read) {
		state, known := l.byTracer.get(w.Tracer)
		if !known {
			state = new(writeState)
			if l.applied.mayHave(w.Tracer) {
				state.deliveries = 1
			}
		}
		for tracer, forgotten := range l.byTracer.put(w.Tracer, state, 1) {
			if forgotten.deliveries > 0 {
				l.applied.add(tracer)
			}
		}
		state.attempts++
		writes, states = append(writes, Write{Write: w, Number: state.attempts}), append(states, state)
	}
	// So large a batch pushes out its own first writes before they are counted as delivered.
	l.blind = l.blind || len(writes) >= RememberedWrites
	return writes, states
}

// carried knows a request that has lost its tracer, as one with an emptied body has, by its key.
func (l *writeLog) carried(r *http.Request, read dialect.Request) []dialect.Write {
	if read.Key == "" || len(read.Writes) == 0 && l.byKey.current == nil {
		return read.Writes
	}
	key := routedKey(sha256.Sum256([]byte(r.Method + "\n" + r.URL.EscapedPath() + "\n" + read.Key)))
	if len(read.Writes) > 0 {
		names := make([]dialect.Write, len(read.Writes))
		weight := 0
		for i, w := range read.Writes {
			const usualKey = 256
			names[i] = dialect.Write{Tracer: w.Tracer, Key: w.Key}
			weight += 1 + len(w.Key)/usualKey
		}
		l.byKey.put(key, names, weight)
		return read.Writes
	}
	names, _ := l.byKey.get(key)
	emptied := slices.Clone(names)
	for i, w := range emptied {
		emptied[i] = read.Emptied(w)
	}
	return emptied
}

func addDeliveries(writes []*writeState, n int) {
	for _, w := range writes {
		w.deliveries += n
	}
}

func (l *writeLog) mayBeApplied(writes []*writeState) bool {
	return l.blind || slices.ContainsFunc(writes, func(w *writeState) bool { return w.deliveries > 0 })
}

// recent is a map that forgets what was put least lately, a generation at a time.
type recent[K comparable, V any] struct {
	current, previous map[K]V
	weight            int // of current
}

func (r *recent[K, V]) get(key K) (V, bool) {
	value, ok := r.current[key]
	if !ok {
		value, ok = r.previous[key]
	}
	return value, ok
}

// put returns the entries that it forgot to make room.
func (r *recent[K, V]) put(key K, value V, weight int) (forgotten map[K]V) {
	delete(r.previous, key)
	if _, present := r.current[key]; !present || weight > 1 {
		if r.current == nil || r.weight >= RememberedWrites {
			forgotten, r.previous, r.current, r.weight = r.previous, r.current, map[K]V{}, 0
			delete(r.previous, key)
		}
		r.weight += weight
	}
	r.current[key] = value
	return forgotten
}

// bloomFilter is a set of a fixed size. It may claim a tracer that it was never
// given, which only withholds a rejection, but never denies one that it was.
type bloomFilter []byte

const bloomBytes = 4 << 20

func bloomPlaces(tracer string) (places [4]int) {
	sum := sha256.Sum256([]byte(tracer))
	for i := range places {
		places[i] = int(binary.BigEndian.Uint32(sum[4*i:]) % (8 * bloomBytes))
	}
	return places
}

func (b *bloomFilter) add(tracer string) {
	if *b == nil {
		*b = make(bloomFilter, bloomBytes)
	}
	for _, place := range bloomPlaces(tracer) {
		(*b)[place/8] |= 1 << (place % 8)
	}
}

func (b *bloomFilter) mayHave(tracer string) bool {
	if *b == nil {
		return false
	}
	places := bloomPlaces(tracer)
	return !slices.ContainsFunc(places[:], func(place int) bool { return (*b)[place/8]&(1<<(place%8)) == 0 })
}
