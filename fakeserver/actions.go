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
}

var actions = map[Action]action{
	DoPass:           {run: pass, delivers: true},
	DoDropRequest:    {run: (*exchange).drop, drops: true},
	DoCutRequest:     {run: cutRequest, drops: true},
	DoBlackhole:      {run: (*exchange).outwait},
	DoDropReply:      {run: dropReply, delivers: true, drops: true},
	DoCutReply:       {run: cutReply, delivers: true},
	DoStallReply:     {run: stallReply, delivers: true},
	DoAnswer:         {run: answer, worded: true},
	DoReplaceReply:   {run: replaceReply, delivers: true, worded: true},
	DoReject:         {run: reject},
	DoInFlight:       {run: inFlight},
	DoPortal:         {run: portal},
	DoPortalRedirect: {run: portalRedirect},
	DoDelay:          {run: delay, delivers: true, timed: true},
	DoDelayReply:     {run: delayReply, delivers: true, timed: true},
	DoHold:           {run: holdRequest, delivers: true, drops: true, holds: true},
	DoHoldReply:      {run: holdReply, delivers: true, drops: true, holds: true},
	DoDeliverTwice:   {run: deliverTwice, delivers: true},
	DoDeliverLate:    {run: deliverLate, delivers: true, drops: true, holds: true},
	DoOnlyOnce:       {run: onlyOnce, delivers: true},
}

func pass(x *exchange) { x.send(x.deliver()) }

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
	reply := x.deliver()
	if len(reply.Body) == 0 {
		x.drop()
		return
	}
	x.sendFirst(len(reply.Body)/2, reply)
	x.hangUp()
}

func stallReply(x *exchange) {
	if reply := x.deliver(); len(reply.Body) > 0 {
		x.sendFirst(len(reply.Body)/2, reply)
	}
	x.outwait()
}

func answer(x *exchange) {
	d := &x.fake.cfg.Dialect
	wording := x.fault.Wording
	if wording.Body == "" && wording.Status >= http.StatusBadRequest {
		wording = d.Replies.Failure(wording.Status)
	}
	reply := x.madeUp(wording, d.Mean(wording.Status, []byte(wording.Body)))
	for name, value := range x.fault.Headers {
		reply.Header.Set(name, value)
	}
	if x.fault.RetryAt > 0 {
		// An HTTP date has whole seconds, so round up.
		at := x.fake.cfg.Now().Add(time.Duration(x.fault.RetryAt) + time.Second - 1)
		reply.Header.Set("Retry-After", at.UTC().Format(http.TimeFormat))
	}
	x.send(reply)
}

func replaceReply(x *exchange) {
	x.deliver()
	answer(x)
}

func reject(x *exchange) {
	x.send(x.madeUp(x.fake.cfg.Dialect.Replies.Rejection(), dialect.Rejected))
}

func inFlight(x *exchange) {
	x.send(x.madeUp(x.fake.cfg.Dialect.Replies.StillInFlight(), dialect.Retry))
}

const portalPath = "/deadzone/portal"

func portal(x *exchange) {
	x.send(x.madeUp(dialect.Wording{
		Status:  http.StatusOK,
		Headers: map[string]string{"Content-Type": "text/html; charset=utf-8"},
		Body:    "<!doctype html><title>Guest Wi-Fi</title><h1>Accept the terms to go online</h1>",
	}, dialect.Retry))
}

func portalRedirect(x *exchange) {
	x.send(x.madeUp(dialect.Wording{Status: http.StatusFound, Headers: map[string]string{"Location": portalPath}}, dialect.Retry))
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
		s.firstReply = x.deliver()
		close(s.firstAnswered)
	}
	<-s.firstAnswered
	x.send(s.firstReply)
}
