package main

// trait is a bug, or a freedom that the contract allows.
type trait string

const (
	reapplies         trait = "reapplies"
	insertsTwice      trait = "inserts-twice"
	saysAlreadyDone   trait = "says-already-done"
	refusesReplay     trait = "refuses-replay"
	replayConflicts   trait = "replay-conflicts"
	movesLocation     trait = "moves-location"
	checkThenInsert   trait = "check-then-insert"
	loserGetsNewID    trait = "loser-gets-new-id"
	loserGetsNothing  trait = "loser-gets-nothing"
	loserHangs        trait = "loser-hangs"
	noFingerprint     trait = "no-fingerprint"
	reuseOverwrites   trait = "reuse-overwrites"
	reuseCrashes      trait = "reuse-crashes"
	locksKeyAndBody   trait = "locks-key-and-body"
	loserSkipsCompare trait = "loser-skips-compare"
	ignoresRoute      trait = "ignores-route"
	swallowsEqual     trait = "swallows-equal"
	refusesEqual      trait = "refuses-equal"
	forgetsOldKeys    trait = "forgets-old-keys"
	hangUpCancelsKey  trait = "hang-up-cancels-key"
	hangUpKeepsLock   trait = "hang-up-keeps-lock"
	hangUpDropsLock   trait = "hang-up-drops-lock"
	halfSpendsKey     trait = "half-spends-key"
	halfKeepsLock     trait = "half-keeps-lock"
	usersShareKeys    trait = "users-share-keys"
	tokenOwnsKeys     trait = "token-owns-keys"
	keysInMemory      trait = "keys-in-memory"
	ordersInMemory    trait = "orders-in-memory"
	orderBeforeKey    trait = "order-before-key"
	keyBeforeOrder    trait = "key-before-order"
	lockOutlives      trait = "lock-outlives-process"
	lockPerProcess    trait = "lock-per-process"
	createsTwice      trait = "creates-twice"
	losesUpdate       trait = "loses-update"
	claimsDelivery    trait = "claims-delivery"
	neverNotifies     trait = "never-notifies"
	failsWithNotice   trait = "fails-with-notice"
	deletesWithNotice trait = "deletes-with-notice"
	resendsUnknown    trait = "resends-unknown"
	unknownIsFailed   trait = "unknown-is-failed"
	disabledIsFailed  trait = "disabled-is-failed"
)

// catch is the scenario that must catch a bug, and the rule that it must name.
type catch struct{ scenario, rule string }

var bugs = map[trait]catch{
	reapplies:         {"replay", "once"},
	insertsTwice:      {"distinct-keys", "once"},
	saysAlreadyDone:   {"replay", "replay"},
	refusesReplay:     {"replay", "replay"},
	replayConflicts:   {"replay", "replay"},
	movesLocation:     {"replay", "replay"},
	checkThenInsert:   {"concurrent-duplicates", "once"},
	loserGetsNewID:    {"concurrent-duplicates", "replay"},
	loserGetsNothing:  {"concurrent-duplicates", "replay"},
	loserHangs:        {"concurrent-duplicates", "replay"},
	noFingerprint:     {"key-reuse", "bound"},
	reuseOverwrites:   {"key-reuse", "bound"},
	reuseCrashes:      {"key-reuse", "bound"},
	locksKeyAndBody:   {"key-reuse-concurrent", "bound"},
	loserSkipsCompare: {"key-reuse-concurrent", "bound"},
	ignoresRoute:      {"key-reuse-route", "bound"},
	swallowsEqual:     {"distinct-keys", "no-loss"},
	refusesEqual:      {"distinct-keys", "no-loss"},
	forgetsOldKeys:    {"interleaved-keys", "once"},
	hangUpCancelsKey:  {"hangup-then-retry", "once"},
	hangUpKeepsLock:   {"hangup-then-retry", "recovers"},
	hangUpDropsLock:   {"hangup-then-retry", "once"},
	halfSpendsKey:     {"partial-body", "recovers"},
	halfKeepsLock:     {"partial-body", "recovers"},
	usersShareKeys:    {"user-scope", "scoped"},
	tokenOwnsKeys:     {"token-rotation", "scoped"},
	keysInMemory:      {"restart-replay", "once"},
	ordersInMemory:    {"restart-replay", "no-loss"},
	orderBeforeKey:    {"crash-mid-write", "once"},
	keyBeforeOrder:    {"crash-mid-write", "no-loss"},
	lockOutlives:      {"crash-mid-write", "recovers"},
	lockPerProcess:    {"two-replicas", "once"},
	createsTwice:      {"natural-key", "once"},
	losesUpdate:       {"stale-version", "merged"},
	claimsDelivery:    {"notify-failed", "notified"},
	neverNotifies:     {"notify-delivered", "notified"},
	failsWithNotice:   {"notify-failed", "notified"},
	deletesWithNotice: {"notify-failed", "notified"},
	resendsUnknown:    {"notify-unknown", "notified"},
	unknownIsFailed:   {"notify-unknown", "notified"},
	disabledIsFailed:  {"notify-disabled", "notified"},
}

// With none of these, a duplicate waits, a used key is refused with 422, and
// each user's listing shows every order of theirs at once.
const (
	busyIs409    trait = "busy-is-409"
	busyIs503    trait = "busy-is-503"
	reuseIs409   trait = "reuse-is-409"
	lockExpires  trait = "lock-expires"
	routeIsNew   trait = "route-is-new"
	marksReplays trait = "marks-replays"
	linksByHost  trait = "links-by-host"
	showsLate    trait = "shows-late"
	showsLatest  trait = "shows-latest"
	showsAll     trait = "shows-all-users"
)

var freedoms = []trait{busyIs409, busyIs503, reuseIs409, lockExpires, routeIsNew, marksReplays, linksByHost, showsLate, showsLatest, showsAll}
