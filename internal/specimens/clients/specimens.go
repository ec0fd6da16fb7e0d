// Package clients is one small sync client that can be given a bug, or any of
// the freedoms that a correct client has. It shares no code with the reference
// outbox, so what it proves about the scenarios holds for strangers too.
package clients

import (
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
)

// Specimen is the client with some quirks.
type Specimen struct {
	Name  string
	About string // its bug or its freedoms, in words
	// Scenario catches its bug, as a violation of Rule. Both are empty for a correct specimen.
	Scenario string
	Rule     scenarios.Rule
	// Also lists the other rules that the bug may break in their own right.
	Also []scenarios.Rule
	// Volume marks a bug that shows only with many writes, failures or bytes.
	Volume bool
	// Config is what its author would put in deadzone.yaml.
	Config config.Config

	quirks []quirk
}

// Dial makes a connection. Nil is TCP.
type Dial func(ctx context.Context, network, addr string) (net.Conn, error)

// Open returns one instance of the named specimen. Ending the context of its
// start is as good as SIGKILL: nothing more is stored or sent.
func Open(name string, dial Dial) (adapter.Handler, error) {
	for _, s := range slices.Concat(Buggy, Deep, Correct) {
		if s.Name == name {
			return newClient(s, dial), nil
		}
	}
	return nil, fmt.Errorf("no specimen is named %q", name)
}

// quirk is a bug or a freedom. The client with none is correct: one FIFO that
// holds an entity's writes behind a rejection, a quoted key, a doubling delay.
type quirk int

// The freedoms.
const (
	lanes quirk = iota
	sendsBehindRejection
	bareKey
	extraAttempts
	someJitter
	fullJitter
	constantDelay
	trustsCutReply
	answersLate
	noCapabilities
	staysOnline
	polls
	sharesStore
	firstBug
)

// The bugs. The table in buggy.go puts each in words.
const (
	sendsTwice = firstBug + iota
	neverSends
	contentKey
	newKeyPerAttempt
	neverRetries
	noKey
	networkErrorIsFinal
	emptyRetry
	changedRetry
	parseErrorIsFinal
	headerDeadline
	noDeadline
	newKeyAfter5xx
	newKeyAfterNetworkError
	inFlightIsFinal
	retriesRejection
	dropsRejection
	anyReplyDequeues
	every4xxIsFinal
	rateLimitIsFinal
	ignoresRetryAfter
	dateIsZero
	junkIsForever
	any200
	readsOnce

	refusesOffline
	blocksOffline
	dropsOffline
	noRetryTimer
	givesUp
	hotLoop
	dropsAtOffline
	newKeyAtOnline
	persistsLater
	dequeuesFirst
	busyFlagSurvives
	keyInMemory
	timerDiesWithProcess
	firstResumeBlocks
	lostWakeUp
	acksByPosition
	failedGoesLast
	attentionBlocks
	forgetsRejection
	resendsAtLaunch
	resendsAtPoll
	keepsNewest

	dropsOn401
	loopsOn401
	newKeyAfterRefresh
	staysPaused
	clearsOnFailedRefresh
	everyoneRefreshes
	sendsAsAnyone
	doubleDrain
	noTakeover
	noRebase
	rebasesBlindly
	sendsWholeForm
	dropsConflict
	overwritesConflict
	hidesOwnValue
	ignoresDependencies
	deletesAtOnce
	noCapWarning
	evictsAtCap
	trustsWallClock
	receiptInURL

	recoveryFailsOn401
	newKeyAfterLossThen5xx
	offlineEndsRefresh
	pauseSurvives
	recoveredGoesLast
)
