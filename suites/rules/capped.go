package rules

import (
	"slices"
	"time"
)

// capped: the queue warns near its ceiling and refuses at it. Clients count
// bytes in their own ways, so the bounds are wide.
func capped(t *trial) {
	const remedy = "Count the bytes queued, warn at 80% of the ceiling, and refuse a write that would pass it."
	ceiling := t.h.Terms.CapBytes
	if ceiling == 0 {
		return
	}
	var warned, lastAccepted time.Time
	if i := slices.IndexFunc(t.looks, func(l look) bool { return l.NearCap }); i >= 0 {
		warned = t.looks[i].Answered
	}
	// Only writes that never left are sure to be in the queue still.
	firstSent := t.h.Finished
	if len(t.h.Attempts) > 0 {
		firstSent = t.h.Attempts[0].Received
	}
	queued := 0
	for _, w := range t.writes {
		early := queued+w.Size < ceiling/2
		switch {
		case w.Answered.IsZero() || w.Answered.After(firstSent):
			return
		case w.Refusal != "" && early:
			t.violate(w, seen(w.Answered), remedy, "write %s was refused with only %d of %d bytes queued", w.Name, queued, ceiling)
		case w.Refusal != "" && (warned.IsZero() || warned.After(lastAccepted)):
			t.violate(w, seen(w.Answered), remedy, "write %s was refused at the ceiling, and no warning came while there was still room", w.Name)
		case w.Refusal != "":
		case early && queued < ceiling/4 && !warned.IsZero() && warned.Before(w.Made):
			t.violate(w, seen(warned), remedy, "the queue warned with only %d of %d bytes queued", queued, ceiling)
		case queued > ceiling*5/4:
			t.violate(w, seen(w.Answered), remedy, "write %s was accepted with %d bytes queued, though the ceiling is %d", w.Name, queued, ceiling)
		default:
			queued, lastAccepted = queued+w.Size, w.Made
			continue
		}
		return
	}
}
