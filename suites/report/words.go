package report

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/deadzone/deadzone/scenarios"
)

// Printable makes outside text safe to show on one line: it cannot move the
// cursor, reorder the line, or pass for a CI system's command.
func Printable(text string) string {
	const longest = 600
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return inert(text)
}

// serviceMessage is how GitHub, Azure and TeamCity commands begin, anywhere in a line.
var serviceMessage = regexp.MustCompile(`(##\w*)\[`)

// inert is Printable at any length.
func inert(text string) string {
	text = visible(text)
	if strings.Contains(text, "##") {
		text = serviceMessage.ReplaceAllString(text, `$1\[`)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		return `\` + text
	}
	return text
}

// visible spells out the characters that act instead of showing.
func visible(text string) string {
	var safe strings.Builder
	safe.Grow(len(text))
	for _, r := range text {
		switch {
		case r == '\t':
			safe.WriteByte(' ')
		case unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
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

// Gist is a result in one line of plain text; empty for a plain pass.
func (r Result) Gist() string {
	var parts []string
	known := r.Known()
	if i := slices.IndexFunc(r.Violations, func(v Violation) bool { return v.Known == known }); i >= 0 {
		v := r.Violations[i]
		parts = append(parts, string(v.Rule)+": "+v.Message)
		if known {
			parts = append(parts, "known failure: "+v.Why)
		}
	} else if r.Reason != "" {
		first, _, _ := strings.Cut(r.Reason, "\n")
		parts = append(parts, first)
	}
	if len(r.Mended) > 0 {
		parts = append(parts, r.mendedNotice())
	}
	if len(r.Unobserved) > 0 {
		parts = append(parts, "unobserved: "+join(r.Unobserved))
	}
	return strings.Join(parts, "; ")
}

// wentWrong reports whether the result has a story of its own that keeps the run from passing.
func (r Result) wentWrong() bool { return r.Reason != SetUpFailed && (r.Fails() || r.Unjudged()) }

// causes are the violations that follow from no other.
func (r Result) causes() []Violation {
	return slices.DeleteFunc(slices.Clone(r.Violations), func(v Violation) bool { return v.Follows != "" })
}

// consequences names the rules that broke only because another did.
func (r Result) consequences() string {
	var follow []scenarios.Rule
	for _, v := range r.Violations {
		if v.Follows != "" {
			follow = addRule(follow, v.Rule)
		}
	}
	return join(follow)
}

func (r Result) remedies() (remedies []string) {
	for _, v := range r.causes() {
		if v.Remedy != "" && !slices.Contains(remedies, v.Remedy) {
			remedies = append(remedies, v.Remedy)
		}
	}
	return remedies
}

func (r Result) remarks() []string {
	remarks := slices.Clone(r.Notes)
	if len(r.Unobserved) > 0 {
		remarks = append(remarks, "Unobserved, because this set-up cannot show it: "+join(r.Unobserved))
	}
	if r.Verdict == Skip && r.Named {
		remarks = append(remarks, "It was asked for by name, so the run cannot pass without it.")
	}
	for _, path := range r.Artifacts {
		remarks = append(remarks, "Saved: "+path)
	}
	return remarks
}

func (r Result) mendedNotice() string {
	if len(r.Mended) == 0 {
		return ""
	}
	return "known_failures lists " + join(r.Mended) + ", which no longer fails here: remove it"
}

// Title heads a set-up error.
func (e SetUpError) Title() string {
	return fmt.Sprintf("the set-up for %s scenarios cannot be judged", e.Subject)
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

// Summary is the run in one line.
func (r *Report) Summary() string {
	text := fmt.Sprintf("%s, in %s with seed %d", r.Tally(), seconds(r.DurationMS), r.Seed)
	if len(r.Seeds) > 1 {
		text = fmt.Sprintf("%s, in %s with seeds %s", r.Tally(), seconds(r.DurationMS), join(r.Seeds))
	}
	switch {
	case len(r.Shards) == 1:
		text += fmt.Sprintf(", as shard %d/%d", r.Shards[0].Index, r.Shards[0].Of)
	case len(r.Shards) > 1:
		text += fmt.Sprintf(", over %d shards", len(r.Shards))
	}
	return text
}

// Headline is the run's outcome in a few words.
func (r *Report) Headline() string {
	switch t := r.Tally(); {
	case t.Failed > 0:
		return fmt.Sprintf("%d of %d scenarios failed", t.Failed, len(r.Results)-t.Skipped)
	case r.ExitStatus() != 0:
		return "This run could not be judged in full"
	case t.Known > 0:
		return "No new failures"
	case t.Passed == 0:
		return "This shard had nothing to run"
	}
	return "Every scenario that ran passed"
}

func seconds(ms int64) string { return fmt.Sprintf("%.1f s", float64(ms)/1000) }

func join[T any](list []T) string {
	names := make([]string, len(list))
	for i, item := range list {
		names[i] = fmt.Sprint(item)
	}
	return strings.Join(names, ", ")
}
