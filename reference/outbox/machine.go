package outbox

import "slices"

// Phase is what the drain is doing.
type Phase string

// Attempts start only from Idle and Sending.
const (
	Offline Phase = "offline" // SetOnline(false) is in force
	Paused  Phase = "paused"  // after a 401, until there is a new token
	Standby Phase = "standby" // another process is sending, or was until now
	Resting Phase = "resting" // everything is failing, so the whole queue backs off
	Sending Phase = "sending"
	Idle    Phase = "idle" // nothing is due
)

// restAfter is how many rounds of different writes must fail before the whole
// queue backs off. Without that, an outage costs a request per entity per backoff.
const restAfter = 2

// machine decides what a drain may do. It does no I/O and reads no clock: events
// come in through its methods, and its phase is derived from the facts, so it
// cannot disagree with them.
type machine struct {
	cfg *Config

	online  bool
	leaving bool // the user has signed out, or the outbox is closing
	holder  bool // of the lease

	inFlight  int
	failing   []int64 // the first writes to fail since the server was last reached
	failures  int     // since there were enough of those to blame the server or the link
	restUntil instant
	linkLost  bool // some write is backing off for want of a network
	linkBack  bool // and there has been a sign of one since

	token      string
	tokenAge   int // counts tokens, so that news of an old one can be ignored
	expired    bool
	refreshing bool
	refreshes  int // since the server last took a token
	refreshAt  instant
}

func (m *machine) phase(now instant) Phase {
	switch {
	case !m.online:
		return Offline
	case m.expired:
		return Paused
	case !m.holder || m.leaving:
		return Standby
	case now < m.restUntil:
		return Resting
	case m.inFlight > 0:
		return Sending
	default:
		return Idle
	}
}

// slots is how many attempts may start now.
func (m *machine) slots(now instant) int {
	if phase := m.phase(now); phase != Idle && phase != Sending {
		return 0
	}
	return m.cfg.Concurrency - m.inFlight
}

// wantsLease is false when another process could do better than this one.
func (m *machine) wantsLease() bool {
	return m.online && !m.leaving && (!m.expired || m.cfg.Refresh != nil)
}

// wantsRefresh leaves refreshing to the lease holder, so that two processes do
// not revoke each other's tokens.
func (m *machine) wantsRefresh() bool {
	return m.expired && !m.refreshing && m.holder && m.wantsLease()
}

// nextAction is when a refresh or an attempt can next start, barring events.
func (m *machine) nextAction(nextDue instant) instant {
	if m.wantsRefresh() {
		return m.refreshAt
	}
	if at := max(nextDue, m.restUntil); m.slots(at) > 0 {
		return at
	}
	return never
}

func (m *machine) leave() { m.leaving = true }

func (m *machine) setOnline(online bool) {
	m.online = online
	if online {
		m.reachedServer()
	}
}

func (m *machine) reachedServer() {
	m.failing, m.failures, m.restUntil = nil, 0, 0
	m.linkLost, m.linkBack = false, m.linkBack || m.linkLost
}

func (m *machine) setToken(token string) {
	m.token, m.expired = token, false
	m.tokenAge++
}

func (m *machine) attemptEnded(a attempt) {
	m.inFlight--
	switch a.result {
	case unauthorized:
		m.expired = m.expired || a.tokenAge == m.tokenAge
	case saved, rejected, conflicted:
		m.refreshes, m.refreshAt = 0, 0
		m.reachedServer()
	case unsent, unanswered, deferred:
		m.linkLost = m.linkLost || a.result != deferred
		if len(m.failing) >= restAfter*m.cfg.Concurrency {
			m.restUntil = a.ended + m.cfg.backoff(m.failures/m.cfg.Concurrency)
			m.failures++
		} else if !slices.Contains(m.failing, a.record.seq) {
			m.failing = append(m.failing, a.record.seq)
		}
	}
}

// startRefresh reports whether a refresh is to start now, and notes that it has.
func (m *machine) startRefresh(now instant) bool {
	if !m.wantsRefresh() || now < m.refreshAt {
		return false
	}
	m.refreshing = true
	return true
}

// refreshEnded backs off even after a success, until the server takes a token:
// one that refuses every new token must not cause a hot loop.
func (m *machine) refreshEnded(token string, ok bool, tokenAge int, now instant) {
	m.refreshing = false
	m.refreshes++
	m.refreshAt = now + m.cfg.backoff(m.refreshes)
	if ok && tokenAge == m.tokenAge {
		m.setToken(token)
	}
}
