package suites

import (
	"bytes"
	"strings"
	"sync"
)

// Limits on what is kept of a program's log.
const (
	maxLogBytes = 32 << 10
	maxLogLines = 40
)

// tail keeps the end of a log, however much is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[max(0, len(p)-2*maxLogBytes):]...)
	if len(t.text) >= 2*maxLogBytes {
		t.text, t.cut = append(t.text[:0], t.text[len(t.text)-maxLogBytes:]...), true
	}
	return len(p), nil
}

func (t *tail) lines() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := t.text
	if t.cut {
		// The cut may have left half a secret, which could not be redacted.
		text = append([]byte("…"), text[max(0, bytes.IndexAny(text, " \n")):]...)
	}
	trimmed := strings.TrimRight(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
	if trimmed == "" {
		return nil
	}
	lines := strings.Split(trimmed, "\n")
	return lines[max(0, len(lines)-maxLogLines):]
}
