package clients

import (
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
)

// Buggy lists the specimens that have one bug each, in the order of the catalog.
var Buggy = []Specimen{
	bug("sends-twice", "sends every write twice, under two keys", "clean", scenarios.Once, sendsTwice),
	bug("never-sends", "queues writes and never sends them", "clean", scenarios.Drains, neverSends),
	bug("content-key", "the key is a hash of the content", "equal-writes", scenarios.NoLoss, contentKey),
	bug("new-key-per-attempt", "makes a new key for each attempt", "lost-ack", scenarios.Once, newKeyPerAttempt),
	bug("never-retries", "reports a failure after one attempt", "lost-ack", scenarios.Honest, neverRetries),
	bug("no-key", "has no key and no retry, but its HTTP stack resends", "lost-ack-warm", scenarios.Once, noKey, neverRetries).keyless().also(scenarios.Honest, scenarios.Drains),
	bug("network-error-is-final", "treats a network error as final", "lost-request", scenarios.Drains, networkErrorIsFinal),
	bug("new-key-after-loss", "makes a new key for each attempt, even where no harm comes of it", "lost-request", scenarios.StableKey, newKeyPerAttempt),
	bug("empty-retry", "retries with a body that has already been read", "cut-request", scenarios.StableBody, emptyRetry),
	bug("changed-retry", "puts the attempt's number in the body", "cut-request", scenarios.StableBody, changedRetry),
	bug("parse-error-is-final", "treats a reply that it cannot parse as a rejection", "drop-mid-body", scenarios.Honest, parseErrorIsFinal),
	bug("header-deadline", "the deadline ends at the headers", "stalled-reply", scenarios.Drains, headerDeadline),
	bug("no-deadline", "an attempt has no deadline", "blackhole", scenarios.Drains, noDeadline),
	bug("new-key-after-5xx", "makes a new key after a 5xx", "commit-then-502", scenarios.Once, newKeyAfter5xx),
	bug("stale-overwrite", "takes a broken attempt for dead and starts afresh, so its old data lands on the new", "zombie-request", scenarios.Order, newKeyAfterNetworkError).also(scenarios.Once),
	bug("in-flight-is-final", "treats an in-flight 409 as final", "in-flight-409", scenarios.Honest, inFlightIsFinal),
	bug("retries-rejection", "retries a rejection", "reject-then-accept", scenarios.Final, retriesRejection),
	bug("drops-rejection", "drops a rejected write in silence", "reject-then-accept", scenarios.NoLoss, dropsRejection),
	bug("any-reply-dequeues", "dequeues on any reply", "server-errors", scenarios.NoLoss, anyReplyDequeues),
	bug("every-4xx-is-final", "treats 408 and 425 as final", "request-timeout", scenarios.Drains, every4xxIsFinal),
	bug("rate-limit-is-final", "treats 429 as final", "rate-limit", scenarios.Drains, rateLimitIsFinal),
	bug("ignores-retry-after", "ignores Retry-After", "rate-limit", scenarios.Paced, ignoresRetryAfter),
	bug("date-is-zero", "parses a Retry-After date as zero seconds", "retry-after-date", scenarios.Paced, dateIsZero),
	bug("junk-is-forever", "never retries after a Retry-After that it cannot parse", "retry-after-junk", scenarios.Drains, junkIsForever),
	bug("any-200", "takes any 200 for an acknowledgement", "captive-portal", scenarios.NoLoss, any200),
	bug("any-200-redirected", "follows a redirect, and takes its 200 for an acknowledgement", "portal-redirect", scenarios.NoLoss, any200),
	bug("reads-once", "assumes that one read gives the whole reply", "slow-link", scenarios.Honest, readsOnce, parseErrorIsFinal),

	bug("refuses-offline", "refuses a write made offline", "loading-bay", scenarios.Expect, refusesOffline),
	bug("blocks-offline", "does not answer a write until the network is back", "entity-order", scenarios.Expect, blocksOffline, noCapabilities),
	bug("drops-offline", "loses a write made offline", "loading-bay", scenarios.NoLoss, dropsOffline),
	bug("no-retry-timer", "nothing wakes the drain after a failure", "silent-heal", scenarios.Drains, noRetryTimer),
	bug("gives-up", "gives up after five attempts", "long-outage", scenarios.Drains, givesUp).inVolume(),
	bug("hot-loop", "retries with no delay", "long-outage", scenarios.Paced, hotLoop).inVolume(),
	bug("drops-at-offline", "loses what it was sending when the link goes down", "flapping-link", scenarios.NoLoss, dropsAtOffline),
	bug("new-key-at-online", "queues afresh what it was sending when the link comes back", "flapping-link", scenarios.Once, newKeyAtOnline).also(scenarios.StableKey),
	bug("persists-later", "tells the user first, and persists later", "kill-after-accept", scenarios.NoLoss, persistsLater),
	bug("dequeues-first", "dequeues before sending", "kill-in-flight", scenarios.NoLoss, dequeuesFirst),
	bug("busy-flag-survives", "a stored busy flag outlives the process", "kill-in-flight", scenarios.Drains, busyFlagSurvives),
	bug("dequeues-first-in-tab", "dequeues before sending", "tab-closed-in-flight", scenarios.NoLoss, dequeuesFirst),
	bug("key-in-memory", "the key lives in memory only", "kill-after-commit", scenarios.Once, keyInMemory),
	bug("key-in-tab-memory", "the key lives in memory only", "tab-crashed-after-commit", scenarios.Once, keyInMemory),
	bug("timer-dies", "the retry flag survives a kill, and its timer does not", "kill-in-backoff", scenarios.Drains, timerDiesWithProcess),
	bug("first-resume-blocks", "a resume begun offline blocks the later ones", "relaunch-offline", scenarios.Drains, firstResumeBlocks),
	bug("lost-wake-up", "a write made during a drain wakes nothing", "write-during-drain", scenarios.Drains, lostWakeUp),
	bug("acks-by-position", "a receipt dequeues the newest write, whichever it was for", "write-during-drain", scenarios.NoLoss, acksByPosition),
	bug("failed-goes-last", "a failed write goes to the back of the queue", "entity-order", scenarios.Order, failedGoesLast),
	bug("rejection-blocks", "a rejected write blocks the whole queue", "poison-write", scenarios.Isolated, attentionBlocks),
	bug("forgets-rejection", "forgets a rejected write at launch", "rejection-survives", scenarios.NoLoss, forgetsRejection),
	bug("resends-rejection", "resends a rejected write at launch", "rejection-survives", scenarios.Final, resendsAtLaunch),
	bug("resends-at-poll", "resends a rejected write at its next look at the queue", "rejection-survives", scenarios.Final, resendsAtPoll).polling(1500),
	bug("drops-oldest", "keeps only the newest 500 writes", "backlog", scenarios.NoLoss, keepsNewest).inVolume(),

	bug("drops-on-401", "a 401 drops the write", "token-expiry", scenarios.NoLoss, dropsOn401),
	bug("loops-on-401", "retries a 401 with the same token", "token-expiry", scenarios.Reauth, loopsOn401).also(scenarios.Drains),
	bug("new-key-after-refresh", "makes new keys after a refresh", "token-expiry-after-commit", scenarios.Once, newKeyAfterRefresh),
	bug("stays-paused", "a failed refresh pauses the queue for good", "refresh-fails", scenarios.Drains, staysPaused),
	bug("clears-on-failed-refresh", "a failed refresh clears the queue", "refresh-fails", scenarios.NoLoss, clearsOnFailedRefresh),
	bug("everyone-refreshes", "each 401 starts a refresh, and they undo each other", "refresh-stampede", scenarios.Reauth, everyoneRefreshes, lanes),
	bug("sends-as-anyone", "sends the queue as whoever is signed in", "account-switch", scenarios.Owner, sendsAsAnyone),
	bug("double-drain", "two instances both drain, each by its own timers", "two-instances", scenarios.Paced, doubleDrain, sharesStore),
	bug("no-takeover", "an instance never takes over from another", "two-instances", scenarios.Drains, noTakeover, sharesStore),
	bug("no-rebase", "conflicts with its own earlier edit", "own-edits", scenarios.Merged, noRebase),
	bug("rebases-blindly", "takes the version in its last receipt for one that the user saw", "mixed-edits", scenarios.Merged, rebasesBlindly),
	bug("sends-whole-form", "sends fields that the user did not change, and so conflicts falsely", "field-merge", scenarios.Merged, sendsWholeForm),
	bug("drops-conflict", "discards the user's value in a conflict", "conflict-kept", scenarios.NoLoss, dropsConflict),
	bug("overwrites-conflict", "sends no version, and so discards the other value", "conflict-kept", scenarios.Merged, overwritesConflict),
	bug("hides-own-value", "shows a conflict without the user's value", "conflict-kept", scenarios.Merged, hidesOwnValue),
	bug("conflict-blocks", "a conflict blocks the whole queue", "conflict-kept", scenarios.Isolated, attentionBlocks),
	bug("sends-orphan", "sends a write whose parent was rejected", "dependency-failed", scenarios.Depends, ignoresDependencies),
	bug("deletes-at-once", "shows a delete as done before it is confirmed", "delete-pending", scenarios.Honest, deletesAtOnce),
	bug("no-cap-warning", "gives no warning near the ceiling", "queue-cap", scenarios.Capped, noCapWarning).inVolume(),
	bug("evicts-at-cap", "evicts in silence at the ceiling", "queue-cap", scenarios.Capped, evictsAtCap).also(scenarios.NoLoss).inVolume(),
	bug("trusts-wall-clock", "waits for a stored date, however far away", "clock-jump", scenarios.Drains, trustsWallClock),
	bug("receipt-in-url", "puts a receipt in a URL", "receipt-private", scenarios.Private, receiptInURL),
}

func bug(name, about, scenario string, rule scenarios.Rule, quirks ...quirk) Specimen {
	return Specimen{Name: name, About: about, Scenario: scenario, Rule: rule, quirks: quirks}
}

func (s Specimen) also(rules ...scenarios.Rule) Specimen {
	s.Also = rules
	return s
}

func (s Specimen) inVolume() Specimen {
	s.Volume = true
	return s
}

func (s Specimen) polling(everyMS int) Specimen {
	s.Config.Client.Timing.PollMS, s.quirks = everyMS, append(s.quirks, polls)
	return s
}

func (s Specimen) keyless() Specimen {
	s.Config.Key = dialect.Key{None: true}
	return s
}
