package dialect

import (
	"bytes"
	"crypto/rand"
)

const (
	tracerPrefix = "dz"
	tracerLength = len(tracerPrefix) + 20
	// Without z, no tracer of ours holds the start of another.
	tracerAlphabet = "abcdefghijkmnpqrstuvwxy123456789"
)

// NewTracer returns a tracer that no other run will use.
func NewTracer() string {
	tail := make([]byte, tracerLength-len(tracerPrefix))
	rand.Read(tail)
	for i, b := range tail {
		tail[i] = tracerAlphabet[int(b)%len(tracerAlphabet)]
	}
	return tracerPrefix + string(tail)
}

// Tracers lists every occurrence of a tracer in text, in order.
func (d *Dialect) Tracers(text []byte) []string {
	var found []string
	for {
		at := bytes.Index(text, []byte(tracerPrefix))
		if at < 0 || len(text)-at < tracerLength {
			return found
		}
		text = text[at:]
		skip := len(tracerPrefix)
		if word := text[:tracerLength]; !bytes.ContainsFunc(word, foreignToTracer) && (d.IsTracer == nil || d.IsTracer(string(word))) {
			found = append(found, string(word))
			skip = tracerLength
		}
		text = text[skip:]
	}
}

func foreignToTracer(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9')
}
