package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Budgets that keep a summary under the 1 MiB that GitHub takes from one step.
const (
	tableBytes   = 300 << 10
	storiesBytes = 500 << 10
)

// Markdown writes the report as GitHub's Markdown, for a step summary or a comment.
// Outside text appears only as code, where no link, mention or tag is live.
func Markdown(w io.Writer, r *Report) error {
	var page strings.Builder
	fmt.Fprintf(&page, "## deadzone: %s\n\n- Client: %s\n- Server: %s\n- %s\n\n", r.Headline(), codeSpan(r.Client), codeSpan(r.Server), r.Summary())
	for _, gap := range r.Gaps() {
		fmt.Fprintf(&page, "**%s**\n\n", gap)
	}
	if len(r.SetUpErrors) > 0 {
		var text strings.Builder
		Terminal{Out: &text}.SetUpErrors(r)
		page.WriteString(codeBlock(text.String()))
	}

	var rows, stories []string
	for _, result := range worstFirst(r.Results) {
		if result.Gist() != "" && result.Reason != SetUpFailed {
			rows = append(rows, fmt.Sprintf("| %s | %s | %s |\n", result.Label(), cell(result.Scenario), cell(result.Gist())))
		}
		if result.wentWrong() {
			stories = append(stories, codeBlock(story(result)))
		}
	}
	if len(rows) > 0 {
		page.WriteString("| Verdict | Scenario | Why |\n|---|---|---|\n" + within(tableBytes, rows) + "\n")
	}
	page.WriteString(within(storiesBytes, stories))
	_, err := io.WriteString(w, page.String())
	return err
}

// worstFirst puts what needs attention before what does not.
func worstFirst(results []Result) []Result {
	rank := func(r Result) int {
		return slices.Index([]bool{r.Fails(), r.Unjudged(), r.Known(), r.Verdict == Pass, true}, true)
	}
	return slices.SortedStableFunc(slices.Values(results), func(a, b Result) int { return rank(a) - rank(b) })
}

// within joins as many parts as fit, and counts the rest.
func within(budget int, parts []string) string {
	for i, part := range parts {
		if budget -= len(part); budget < 0 {
			return strings.Join(parts[:i], "") + fmt.Sprintf("\n%d more are left out here; the other formats have them all.\n", len(parts)-i)
		}
	}
	return strings.Join(parts, "")
}

var backticks = regexp.MustCompile("`+")

// fence is a run of at least n backticks that text cannot close.
func fence(text string, n int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		n = max(n, len(run)+1)
	}
	return strings.Repeat("`", n)
}

func codeSpan(text string) string {
	text = Printable(text)
	mark := fence(text, 1)
	return mark + " " + text + " " + mark
}

// cell swaps the bar for a look-alike: renderers disagree on how one is escaped
// after a backslash, and a cell that ended early would let the rest out of its code span.
func cell(text string) string { return codeSpan(strings.ReplaceAll(text, "|", "¦")) }

func codeBlock(text string) string {
	mark := fence(text, 3)
	return mark + "text\n" + text + mark + "\n\n"
}
