package rules

import "fmt"

// recovers: no key stays in progress, or is spent by an attempt that never completed.
func recovers(t *trial) {
	const remedyLock = "Hold a key's lock in the transaction that commits it, or give the lock an expiry. If it takes longer by design, set server.timing.lock_ms."
	for _, w := range t.writes {
		switch last, hung := w.lastAttempt(), t.hung(w); {
		case hung != nil && len(w.attempts) == 1 && len(t.sharingKey(w)) == 0:
			t.Doubts = append(t.Doubts, fmt.Sprintf("the server never answered write %s", w.Name))
		case hung != nil:
			t.violate(w, by(hung), remedyLock, "attempt %d of write %s was still kept waiting long after lock_ms, %d ms, had passed", hung.number, w.Name, t.h.Terms.Lock.Milliseconds())
		case !t.ended(w):
		case w.firstSaved() == nil && !w.eldest() && !w.lockedItself(): // refused for its content, which no-loss judges
		case w.Stuck && !Locked(last.Server) && last.Server != nil && w.find(func(a *attempt) bool { return statusOf(a) != statusOf(last) }) == nil:
			// No attempt of it ever got far enough to hold the key.
			t.Doubts = append(t.Doubts, fmt.Sprintf("the server answered every attempt of write %s with %s; if it limits requests, lift the limit for these tests", w.Name, statusOf(last)))
		case w.Stuck:
			t.violate(w, by(last).timed(), remedyLock, "write %s still got %s after lock_ms, %d ms, had passed", w.Name, statusOf(last), t.h.Terms.Lock.Milliseconds())
		case w.firstSaved() != nil || w.Route != "" || len(t.sharingKey(w)) > 0:
		case w.find(func(a *attempt) bool { return Retryable(a.Server) }) != nil:
			t.violate(w, by(last), "Record a key only with a completed write, so that an attempt which breaks off leaves nothing behind.",
				"write %s was refused with %s, because an attempt that never completed had used up its key", w.Name, statusOf(last))
		default:
			t.Doubts = append(t.Doubts, fmt.Sprintf("the server refused write %s with %s, though nothing was wrong with it; check server.write", w.Name, statusOf(last)))
		}
	}
}
