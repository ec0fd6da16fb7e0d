package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/scenarios"
)

// sketch is a diagram as text, one string a note or leg.
func sketch(moments ...Moment) (lines []string) {
	for _, r := range diagram(moments) {
		if r.Note != "" {
			lines = append(lines, r.Note)
		}
		for _, l := range r.Legs {
			var parts []string
			for _, a := range l.Arrows {
				parts = append(parts, fmt.Sprintf("%s%s %s", map[bool]string{false: ">", true: "<"}[a.Back], a.Span, a.Text))
			}
			parts = append(parts, map[bool]string{true: "x"}[l.Stopped], l.Fault, l.Outcome)
			lines = append(lines, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
		}
	}
	return lines
}

func TestAnAttemptIsDrawnAsFarAsItGot(t *testing.T) {
	for _, c := range []struct {
		server, reply, fault string
		want                 []string
	}{
		{"201, applied", "", "", []string{">whole write a applied", "<whole 201"}},
		{"", "", "drop-request", []string{">near write a x request lost"}},
		{"", "429", "answer", []string{">near write a x turned away", "<near 429"}},
		{"201, applied", lostReply, "drop-reply", []string{">whole write a applied", "<far 201 x reply lost"}},
		{"201, replayed", "502", "replace-reply", []string{">whole write a replayed", "<far 201 <near 502 reply replaced"}},
		{noReply, "", "connection reset", []string{">whole write a no reply", "x connection reset"}},
	} {
		assert.Equal(t, c.want, sketch(Moment{Attempt: true, Write: "a", Text: "a", Server: c.server, Reply: c.reply, Fault: c.fault}))
	}
}

func TestAHeldAttemptLandsAfterWhatOvertookIt(t *testing.T) {
	moments := []Moment{
		{AtMS: 1, LateMS: 9, Attempt: true, Text: "first", Server: "201, applied", Fault: "hold", Breaks: []scenarios.Rule{scenarios.Order}},
		{AtMS: 5, Text: "meanwhile"},
	}
	assert.Equal(t, []string{">near first held", "meanwhile", ">far first applied", "<whole 201"}, sketch(moments...))
	rows := diagram(moments)
	assert.Empty(t, rows[0].Breaks)
	assert.NotEmpty(t, rows[2].Breaks)
}

func TestThePageShowsALostAck(t *testing.T) {
	r, _ := storedReport(t)
	require.Equal(t, "lost-ack", r.Results[0].Scenario)
	page := render(t, HTML, run(r.Results[0]))
	assert.Regexp(t, `(?s)class="tile fail" href="#s0".*<details class="card fail" open>.*id="s0".*key k0.*reply lost.*moment breach.*key k1.*<del>.*<ins>.*Remedy.*deadzone run lost-ack`, page)
}

func TestTheTerminalTellsALostAck(t *testing.T) {
	r, _ := storedReport(t)
	assert.Regexp(t, `^FAIL lost-ack  The server saves the write, and the reply never arrives.

  once: write a was applied 2 times, under 2 different keys
  and with it: stable-key, expect

 +\d+ ms  client   accepts a
 +\d+ ms  wire     a, attempt 1, key \S+   server: 201, applied   fault: drop-reply
 +\d+ ms  wire     a, attempt 2, key \S+   server: 201, applied   ← new key
(?s:.*)
  Make the key when the write is queued, store it with the write, and send it on every attempt.
  Again: deadzone run lost-ack --seed 7 --client 'node adapter.js'
$`, story(r.Results[0]))
}
