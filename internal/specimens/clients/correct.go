package clients

import (
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
)

// Correct lists the specimens that keep every promise. Between them they take
// both sides of each freedom.
var Correct = []Specimen{
	{
		Name:   "fifo",
		About:  "one FIFO that holds an entity's writes behind a rejection; a quoted key; a constant delay; retries a cut 2xx; polls its queue",
		Config: config.Config{Client: config.Client{Timing: config.ClientTiming{PollMS: 900}}},
		quirks: []quirk{constantDelay, polls},
	},
	{
		Name:   "lanes",
		About:  "a lane for each entity that sends behind a rejection; a bare key; full jitter; trusts a cut 2xx; shares its store under a lease",
		Config: config.Config{Client: config.Client{Timing: config.ClientTiming{LeaseMS: 1000}}},
		quirks: []quirk{lanes, sendsBehindRejection, bareKey, fullJitter, trustsCutReply, sharesStore},
	},
	{
		Name:   "minimal",
		About:  "no capabilities; some jitter; repeats every attempt that succeeded; leaves a write unanswered while its attempts only time out",
		quirks: []quirk{noCapabilities, someJitter, extraAttempts, answersLate},
	},
	{
		Name:   "online",
		About:  "no queue: makes three attempts, answers a write only when the server has, and refuses it on a rejection",
		Config: config.Config{Client: config.Client{Level: scenarios.RetrySafe}},
		quirks: []quirk{noCapabilities, staysOnline},
	},
}
