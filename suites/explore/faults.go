package explore

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// faults are those that a write can meet, plainest first: a failure that
// several of them cause is saved with the earliest.
var faults = []fakeserver.Fault{
	{Do: fakeserver.DoDropRequest},
	fakeserver.Status(503),
	{Do: fakeserver.DoDropReply},
	{Do: fakeserver.DoHold},
	{Do: fakeserver.DoHoldReply},
	{Do: fakeserver.DoBlackhole},
	fakeserver.Status(500),
	fakeserver.Status(408),
	fakeserver.Status(425),
	fakeserver.Status(429),
	retryAfter(429, "1"),
	retryAfter(503, "1"),
	retryAfter(429, "soon"),
	{Wording: dialect.Wording{Status: 429}, RetryAt: fakeserver.Duration(time.Second)},
	{Do: fakeserver.DoReplaceReply, Wording: dialect.Wording{Status: 502}},
	{Do: fakeserver.DoDropReply, Silent: true},
	{Do: fakeserver.DoCutRequest},
	{Do: fakeserver.DoCutReply},
	{Do: fakeserver.DoStallReply},
	{Do: fakeserver.DoInFlight},
	{Do: fakeserver.DoPortal},
	{Do: fakeserver.DoPortalRedirect},
	{Do: fakeserver.DoDeliverLate},
	{Do: fakeserver.DoDeliverTwice},
	{Do: fakeserver.DoDelay, For: aWhile},
	{Do: fakeserver.DoDelayReply, For: aWhile},
	{Do: fakeserver.DoReject},
}

// tokenFaults are those that a request for a token can meet.
var tokenFaults = []fakeserver.Fault{
	{Token: true, Do: fakeserver.DoDropRequest},
	{Token: true, Wording: dialect.Wording{Status: 503}},
	{Token: true, Do: fakeserver.DoDropReply},
	{Token: true, Do: fakeserver.DoCutReply},
	{Token: true, Do: fakeserver.DoBlackhole},
	{Token: true, Do: fakeserver.DoPortal},
	{Token: true, Do: fakeserver.DoDelay, For: aWhile},
}

const (
	// aMoment lets a client act on a reply; nothing on the wire says when it has.
	aMoment = fakeserver.Duration(50 * time.Millisecond)
	// aWhile is long enough for other steps to land inside, and short of any usual timeout.
	aWhile = fakeserver.Duration(150 * time.Millisecond)
)

func retryAfter(status int, value string) fakeserver.Fault {
	return fakeserver.Fault{Wording: dialect.Wording{Status: status, Headers: map[string]string{"Retry-After": value}}}
}

const retryAfterDate trouble = "retry-after-date"

func troubleOfFault(f fakeserver.Fault) trouble {
	after := f.Headers["Retry-After"]
	switch {
	case f.Token:
		return tokenFault
	case f.RetryAt > 0:
		return retryAfterDate
	case strings.Trim(after, "0123456789") != "":
		return "retry-after-junk"
	case after != "" && f.Status != http.StatusTooManyRequests:
		return "retry-after-" + trouble(strconv.Itoa(f.Status))
	case after != "":
		return "retry-after"
	case f.Silent:
		return "silent-" + trouble(f.Do)
	case f.Action() == fakeserver.DoAnswer:
		return trouble(strconv.Itoa(f.Status))
	}
	return trouble(f.Do)
}

func does(f fakeserver.Fault, actions ...fakeserver.Action) bool {
	return slices.Contains(actions, f.Action())
}

// keepsWaiting reports whether the client's attempt stays open until a step lets it go.
func keepsWaiting(f fakeserver.Fault) bool { return does(f, fakeserver.DoHold, fakeserver.DoHoldReply) }

func holds(f fakeserver.Fault) bool { return keepsWaiting(f) || does(f, fakeserver.DoDeliverLate) }

// isQuick reports whether f fails an attempt at once and asks for no wait, so that many in a row are bearable.
func isQuick(f fakeserver.Fault) bool {
	return f.Headers == nil && f.RetryAt == 0 &&
		does(f, fakeserver.DoDropRequest, fakeserver.DoDropReply, fakeserver.DoAnswer, fakeserver.DoReplaceReply, fakeserver.DoPortal, fakeserver.DoInFlight)
}

// mayBeLast reports whether a correct client may have no cause to try again after f.
func mayBeLast(f fakeserver.Fault) bool {
	return does(f, fakeserver.DoCutReply, fakeserver.DoStallReply, fakeserver.DoDelay, fakeserver.DoDelayReply, fakeserver.DoDeliverTwice, fakeserver.DoReject)
}

// mayApply reports whether the write may take effect in spite of f.
func mayApply(f fakeserver.Fault) bool {
	return holds(f) || mayBeLast(f) && !does(f, fakeserver.DoReject) || does(f, fakeserver.DoDropReply, fakeserver.DoReplaceReply)
}

// failuresFrom is how many attempts f can fail. A request that lands late counts
// twice, since it may lock the key against a retry.
func failuresFrom(f fakeserver.Fault) int {
	each := 1
	if does(f, fakeserver.DoHold, fakeserver.DoDeliverLate, fakeserver.DoDelay) {
		each = 2
	}
	return each * max(1, int(f.Times))
}
