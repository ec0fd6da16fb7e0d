package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// Terminal writes reports for people to read.
type Terminal struct {
	Out   io.Writer
	Color bool
	// Stories tells the timeline of every scenario that ran, and not only of those that went wrong.
	Stories bool
}

const (
	red    = "1;31"
	green  = "32"
	yellow = "33"
	faint  = "2"
)

func (t Terminal) paint(color, text string) string {
	if !t.Color {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

func (t Terminal) printf(format string, args ...any) { fmt.Fprintf(t.Out, format, args...) }

func (t Terminal) label(r Result, width int) string {
	color := map[string]string{"FAIL": red, "ERROR": red, "PASS": green}[r.Label()]
	if color == "" {
		color = yellow
	}
	return t.paint(color, fmt.Sprintf("%-*s", width, r.Label()))
}

// Line writes one line for a result, as it comes.
func (t Terminal) Line(r Result) {
	if r.Reason == SetUpFailed {
		return
	}
	took := ""
	if r.Verdict != Skip {
		took = seconds(r.DurationMS)
	}
	line := fmt.Sprintf("%s %-26s %s  %s", t.label(r, len("ERROR")), Printable(r.Scenario), t.paint(faint, fmt.Sprintf("%6s", took)), Printable(r.Gist()))
	t.printf("%s\n", strings.TrimRight(line, " "))
}

// SetUpErrors writes what is wrong with the set-up.
func (t Terminal) SetUpErrors(r *Report) {
	for _, failure := range r.SetUpErrors {
		t.printf("\n%s %s\n\n", t.paint(red, "ERROR"), failure.Title())
		t.paragraph(failure.Message)
		t.logs(failure.Logs)
	}
}

// Finish writes the stories that need telling, and then the summary.
func (t Terminal) Finish(r *Report) {
	t.SetUpErrors(r)
	for _, result := range r.Results {
		if result.wentWrong() || t.Stories && result.Verdict != Skip && result.Reason != SetUpFailed {
			t.printf("\n")
			t.Story(result)
		}
	}
	t.printf("\nclient: %s\nserver: %s\n%s\n", Printable(r.Client), Printable(r.Server), r.Summary())
	for _, gap := range r.Gaps() {
		t.printf("%s\n", t.paint(red, gap))
	}
}

// Story writes all there is to say about one result.
func (t Terminal) Story(r Result) {
	t.printf("%s %s  %s\n", t.label(r, 0), Printable(r.Scenario), Printable(r.About))
	if len(r.Violations) > 0 || len(r.Mended) > 0 || r.Reason != "" {
		t.printf("\n")
	}
	for _, v := range r.causes() {
		color := red
		if v.Known {
			color = yellow
		}
		t.printf("  %s: %s\n", t.paint(color, string(v.Rule)), Printable(v.Message))
		if v.Known {
			t.printf("    known failure: %s\n", Printable(v.Why))
		}
	}
	if follow := r.consequences(); follow != "" {
		t.printf("  %s\n", t.paint(faint, "and with it: "+follow))
	}
	t.paragraph(r.mendedNotice())
	t.paragraph(r.Reason)
	t.timeline(r.Timeline)
	t.logs(r.Logs)

	closing := slices.Concat(r.remedies(), r.remarks())
	again := r.Again != "" && r.Label() != "PASS"
	if len(closing) > 0 || again {
		t.printf("\n")
		t.paragraph(strings.Join(closing, "\n"))
	}
	if again {
		t.printf("  Again: %s\n", inert(r.Again)) // a command is no use cut short
	}
}

// story is a result's story as plain text.
func story(r Result) string {
	var text strings.Builder
	Terminal{Out: &text}.Story(r)
	return text.String()
}

func (t Terminal) paragraph(text string) {
	for line := range strings.Lines(text) {
		t.printf("  %s\n", Printable(strings.TrimSuffix(line, "\n")))
	}
}

func (t Terminal) timeline(moments []Moment) {
	if len(moments) > 0 {
		t.printf("\n")
	}
	for _, m := range moments {
		if m.Omitted > 0 {
			t.printf("%s\n", t.paint(faint, fmt.Sprintf("%7s     %d more", "…", m.Omitted)))
		}
		line := m.Text
		if m.Key != "" {
			line += ", key " + m.Key
		}
		if m.LateMS > 0 {
			m.Server += fmt.Sprintf(" at %.0f ms", m.LateMS)
		}
		for _, part := range [][2]string{{"server", m.Server}, {"fault", m.Fault}, {"reply", m.Reply}} {
			if part[1] != "" && part != [2]string{"reply", lostReply} {
				line += "   " + part[0] + ": " + part[1]
			}
		}
		line = Printable(line)
		if m.Remark != "" {
			line += "   " + t.paint(red, "← "+Printable(m.Remark))
		} else if len(m.Breaks) > 0 {
			line += "   " + t.paint(red, "← breaks "+join(m.Breaks))
		}
		t.printf("%s  %-7s  %s\n", t.paint(faint, fmt.Sprintf("%7.0f ms", m.AtMS)), m.Lane, line)
		for _, change := range m.Changes {
			if change.Path != keyPath && len(m.Breaks) > 0 {
				t.printf("%23s%s\n", "", t.paint(faint, Printable(change.String())))
			}
		}
	}
}

func (t Terminal) logs(logs []Log) {
	const most = 15
	for _, log := range logs {
		t.printf("\n  The last lines of the %s's log:\n", log.Of)
		for _, line := range log.Lines[max(0, len(log.Lines)-most):] {
			t.printf("  %s %s\n", t.paint(faint, "|"), Printable(line))
		}
	}
}
