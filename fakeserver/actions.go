package fakeserver

import (
	"net/http"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// action is how a fault is carried out, and which of its fields it reads.
type action struct {
	run      func(*exchange)
	delivers bool // the server may get the whole request
	worded   bool // needs a status
	timed    bool // needs a duration
	drops    bool // may be silent
	holds    bool // waits for Release
	exposes  bool // the server gets part of the request, and may act on that
	keeps    bool // needs the request after it has been read, so it cannot be streamed
}

var actions = map[Action]action{
	DoPass:           {run: pass, delivers: true},
	DoDropRequest:    {run: (*exchange).drop, drops: true},
	DoCutRequest:     {run: cutRequest, drops: true, exposes: true},
	DoBlackhole:      {run: (*exchange).outwait},
	DoDropReply:      {run: dropReply, delivers: true, drops: true},
	DoCutReply:       {run: cutReply, delivers: true},
	DoStallReply:     {run: stallReply, delivers: true},
	DoAnswer:         {run: answer, worded: true},
	DoReplaceReply:   {run: replaceReply, delivers: true, worded: true},
	DoReject:         {run: answer},
	DoInFlight:       {run: answer},
	DoPortal:         {run: portal},
	DoPortalRedirect: {run: portalRedirect},
	DoDelay:          {run: delay, delivers: true, timed: true},
	DoDelayReply:     {run: delayReply, delivers: true, timed: true},
	DoHold:           {run: holdRequest, delivers: true, drops: true, holds: true},
	DoHoldReply:      {run: holdReply, delivers: true, drops: true, holds: true},
	DoDeliverTwice:   {run: deliverTwice, delivers: true, keeps: true},
	DoDeliverLate:    {run: deliverLate, delivers: true, drops: true, holds: true, keeps: true},
	DoOnlyOnce:       {run: onlyOnce, delivers: true},
}

// reachesServer reports whether a write that meets the action may be applied.
func (a action) reachesServer() bool { return a.delivers || a.exposes }

func pass(x *exchange) {
	x.passing = true
	x.send(x.deliver())
}

func cutRequest(x *exchange) {
	x.forwardHalf()
	x.drop()
}

func dropReply(x *exchange) {
	x.deliver()
	x.drop()
}

// A reply with no body has no middle, so cutReply and stallReply withhold all of it.
func cutReply(x *exchange) {
	if x.sendHalf(x.deliver()) {
		x.hangUp()
	}
	x.drop()
}

func stallReply(x *exchange) {
	x.sendHalf(x.deliver())
	x.outwait()
}

// answer sends the reply that was worded when the fault was scripted, or a rejection that names what it rejects.
func answer(x *exchange) {
	reply := x.scripted.answer
	if replies := &x.fake.cfg.Dialect.Replies; x.scripted.Do == DoReject && replies.Rejected != nil {
		reply = madeUp(x.request.Answer(replies.Rejection(), replies.RejectedItem, nil), dialect.Rejected)
	}
	if wait := x.scripted.RetryAt; wait > 0 {
		// An HTTP date has whole seconds, so round up.
		at := x.fake.cfg.Now().Add(time.Duration(wait) + time.Second - 1)
		reply.Header = reply.Header.Clone()
		reply.Header.Set("Retry-After", at.UTC().Format(http.TimeFormat))
	}
	x.send(reply)
}

func replaceReply(x *exchange) {
	x.deliver()
	answer(x)
}

// answerOf words the reply of a fault that makes one up in the server's name.
func answerOf(fault Fault, d *dialect.Dialect) response {
	switch {
	case fault.Do == DoReject:
		return madeUp(d.Replies.Rejection(), dialect.Rejected)
	case fault.Do == DoInFlight:
		return madeUp(d.Replies.StillInFlight(), dialect.Retry)
	case fault.Status == 0:
		return response{}
	}
	wording := fault.Wording
	if wording.Body == "" && wording.Status >= http.StatusBadRequest {
		wording = d.Replies.Failure(wording.Status)
	}
	reply := madeUp(wording, d.Mean(wording.Status, []byte(wording.Body)))
	for name, value := range fault.Headers {
		reply.Header.Set(name, value)
	}
	return reply
}

const portalPath = "/deadzone/portal"

func portal(x *exchange) {
	x.send(madeUp(dialect.Wording{
		Status:  http.StatusOK,
		Headers: map[string]string{"Content-Type": "text/html; charset=utf-8"},
		Body:    "<!doctype html><title>Guest Wi-Fi</title><h1>Accept the terms to go online</h1>",
	}, dialect.Retry))
}

func portalRedirect(x *exchange) {
	x.send(madeUp(dialect.Wording{Status: http.StatusFound, Headers: map[string]string{"Location": portalPath}}, dialect.Retry))
}

func delay(x *exchange) {
	x.pause()
	pass(x)
}

func delayReply(x *exchange) {
	reply := x.deliver()
	x.pause()
	x.send(reply)
}

func deliverTwice(x *exchange) {
	reply := x.deliver()
	x.deliver()
	x.send(reply)
}

// onlyOnce delivers the first request that the fault meets, and answers the rest with its reply.
func onlyOnce(x *exchange) {
	s := x.scripted
	if x.firing == 1 {
		reply := x.deliver()
		if s.firstReply = reply; reply.stream != nil {
			s.firstReply = x.fake.badGateway("only-once cannot repeat a reply that was streamed")
		}
		close(s.firstAnswered)
		x.send(reply)
		return
	}
	select {
	case <-s.firstAnswered:
		x.send(s.firstReply)
	case <-x.round.Done():
		x.hangUp()
	}
}
