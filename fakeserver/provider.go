package fakeserver

import (
	"net/http"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// Provider is how a notification provider behaves. A fake with no server
// behind it is such a provider: it accepts whatever it is sent, and its journal
// shows each notification and its tracer. Script it with Fault.
type Provider string

// The behaviours of a provider.
const (
	ProviderAccepts Provider = "accepts"
	ProviderRefuses Provider = "refuses"
	// ProviderSilent takes the notification and never answers.
	ProviderSilent Provider = "silent"
)

// Fault makes a fake with no server behind it behave as p from now on.
func (p Provider) Fault() Fault {
	switch p {
	case ProviderRefuses:
		return Fault{Times: Always, Wording: dialect.Wording{Status: http.StatusUnprocessableEntity}}
	case ProviderSilent:
		return Fault{Times: Always, Do: DoHoldReply}
	}
	return Fault{Times: Always, Do: DoPass}
}
