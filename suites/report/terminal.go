package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/deadzone/deadzone/scenarios"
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

// Printable makes outside text safe to show on one line: it cannot move the
// cursor, reorder the line, or pass for a CI system's command.
func Printable(text string) string {
	const longest = 600
	var safe strings.Builder
	for _, r := range text {
		switch {
		case safe.Len() > longest:
			return safe.String() + "…"
		case r == '\t':
			safe.WriteByte(' ')
		case unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			safe.WriteRune(r)
		}
	}
	text = strings.ReplaceAll(safe.String(), "##[", `##\[`)
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		return `\` + text
	}
	return text
}

// Label is the word that heads a result.
func (r Result) Label() string {
	switch {
	case r.Fails():
		return "FAIL"
	case r.Known():
		return "KNOWN"
	}
	return strings.ToUpper(string(r.Verdict))
}

func (t Terminal) label(r Result, width int) string {
	color := map[string]string{"FAIL": red, "ERROR": red, "PASS": green}[r.Label()]
	if color == "" {
		color = yellow
	}
	return t.paint(color, fmt.Sprintf("%-*s", width, r.Label()))
}

// Gist is a result in one line of plain text; empty for a plain pass.
func (r Result) Gist() string {
	var parts []string
	if i := slices.IndexFunc(r.Violations, func(v Violation) bool { return v.Known == r.Known() }); i >= 0 {
		parts = append(parts, string(r.Violations[i].Rule)+": "+r.Violations[i].Message)
	} else if r.Reason != "" {
		first, _, _ := strings.Cut(r.Reason, "\n")
		parts = append(parts, first)
	}
	if len(r.Mended) > 0 {
		parts = append(parts, "known_failures lists "+join(r.Mended)+", which no longer fails here: remove it")
	}
	if len(r.Unobserved) > 0 {
		parts = append(parts, "unobserved: "+join(r.Unobserved))
	}
	return strings.Join(parts, "; ")
}

func join(list []scenarios.Rule) string {
	names := make([]string, len(list))
	for i, rule := range list {
		names[i] = string(rule)
	}
	return strings.Join(names, ", ")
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

func seconds(ms int64) string { return fmt.Sprintf("%.1f s", float64(ms)/1000) }

// SetUpErrors writes what is wrong with the set-up.
func (t Terminal) SetUpErrors(r *Report) {
	for _, failure := range r.SetUpErrors {
		t.printf("\n%s the set-up for %s scenarios cannot be judged\n\n", t.paint(red, "ERROR"), failure.Subject)
		t.paragraph(failure.Message)
		t.logs(failure.Logs)
	}
}

// Finish writes the stories that need telling, and then the summary.
func (t Terminal) Finish(r *Report) {
	t.SetUpErrors(r)
	for _, result := range r.Results {
		if result.Reason != SetUpFailed && (result.Fails() || result.Unjudged() || t.Stories && result.Verdict != Skip) {
			t.printf("\n")
			t.Story(result)
		}
	}
	t.printf("\nclient: %s\nserver: %s\n%s, in %s with seed %d\n", Printable(r.Client), Printable(r.Server), r.Tally(), seconds(r.DurationMS), r.Seed)
	if tally := r.Tally(); tally.Skipped == len(r.Results) {
		t.printf("Nothing ran, so nothing is proven.\n")
	}
}

func (t Tally) String() string {
	text := fmt.Sprintf("%d passed, %d failed", t.Passed, t.Failed)
	for _, count := range []struct {
		n    int
		what string
	}{{t.Known, "known to fail"}, {t.Errors, "could not be judged"}, {t.Skipped, "skipped"}} {
		if count.n > 0 {
			text += fmt.Sprintf(", %d %s", count.n, count.what)
		}
	}
	return text
}

// Story writes all there is to say about one result.
func (t Terminal) Story(r Result) {
	t.printf("%s %s  %s\n", t.label(r, 0), Printable(r.Scenario), Printable(r.About))
	var remedies []string
	var follow []scenarios.Rule
	if len(r.Violations) > 0 || len(r.Mended) > 0 || r.Reason != "" {
		t.printf("\n")
	}
	for _, v := range r.Violations {
		if v.Follows != "" {
			follow = addRule(follow, v.Rule)
			continue
		}
		t.printf("  %s: %s\n", t.paint(red, string(v.Rule)), Printable(v.Message))
		if v.Known {
			t.printf("    known failure: %s\n", Printable(v.Why))
		}
		if !slices.Contains(remedies, v.Remedy) {
			remedies = append(remedies, v.Remedy)
		}
	}
	if len(follow) > 0 {
		t.printf("  %s\n", t.paint(faint, "and with it: "+join(follow)))
	}
	t.paragraph(Result{Mended: r.Mended}.Gist())
	t.paragraph(r.Reason)
	t.timeline(r.Timeline)
	t.logs(r.Logs)

	closing := slices.Concat(remedies, r.Notes)
	if len(r.Unobserved) > 0 {
		closing = append(closing, "Unobserved, because this set-up cannot show it: "+join(r.Unobserved))
	}
	if r.Again != "" && r.Verdict != Pass {
		closing = append(closing, "Again: "+r.Again)
	}
	if len(closing) > 0 {
		t.printf("\n")
		t.paragraph(strings.Join(closing, "\n"))
	}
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
		for _, part := range [][2]string{{"server", m.Server}, {"fault", m.Fault}, {"reply", m.Reply}} {
			if part[1] != "" && part != [2]string{"reply", "none"} {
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
