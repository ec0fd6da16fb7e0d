package browser

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/history"
)

// skippedMark begins the console line by which page.js tells of a skipped wait.
const skippedMark = "deadzone skipped "

// skips are the waits that one scenario's pages and workers have skipped.
type skips struct {
	mu         sync.Mutex
	list       []history.Skip
	furthestMS int64
}

// note reports whether a console line tells of a skipped wait. The line has the
// page's own time for it, since it may arrive after a request that followed it.
func (s *skips) note(line string) bool {
	var byMS, totalMS, atMS int64
	if _, err := fmt.Sscanf(line, skippedMark+"%d of %d at %d", &byMS, &totalMS, &atMS); err != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = append(s.list, history.Skip{At: time.UnixMilli(atMS), By: time.Duration(byMS) * time.Millisecond})
	s.furthestMS = max(s.furthestMS, totalMS)
	return true
}

// totalMS is how far they have moved the clock, which a relaunch must not turn back.
func (s *skips) totalMS() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.furthestMS
}

// Skips lists the waits that a scenario's pages have skipped so far.
func (c *client) Skips(place suites.Place) []history.Skip {
	c.mu.Lock()
	p := c.profiles[place.Dir]
	c.mu.Unlock()
	if p == nil {
		return nil
	}
	p.skips.mu.Lock()
	defer p.skips.mu.Unlock()
	return slices.Clone(p.skips.list)
}
