package report

import (
	"encoding/xml"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deadzone/deadzone/fakeserver/redact"
	"github.com/deadzone/deadzone/scenarios"
)

var hostilePieces = []string{
	"<script>evil()</script>", `"><img src=x onerror=evil()>`, "' onfocus='evil()", "</title></style></pre>", "]]>", "<!--", "&amp;",
	"\x1b[2J", "\x1b]8;;http://localhost\a", "\u009b", "\r", "\n", "\x00", "\u202e", "\u2028", "\ufffe", "\xff", " ",
	"::error::evil", "##[error]evil", "##vso[task.complete]", "##teamcity[evil]", "%0A", "`", "```", "|", `\`, "[evil](http://localhost)", "# evil",
}

// saying is a report of every shape in which each free text is the one given.
func saying(t testing.TB, text string) *Report {
	r, _ := storedReport(t)
	r.SetUpErrors = []SetUpError{{Subject: scenarios.Server, Message: "m", Logs: []Log{{Of: scenarios.Server, Lines: []string{"l"}}}}}
	r.Results[0].Notes, r.Results[0].Artifacts = []string{"n"}, []string{"a"}
	redact.EachString(reflect.ValueOf(r), func(v reflect.Value) {
		if redact.IsFreeText(v) && v.Len() > 0 {
			v.SetString(text)
		}
	})
	return r
}

var (
	htmlTag     = regexp.MustCompile(`<[^>]*>`)
	quotedValue = regexp.MustCompile(`"[^"]*"`)
	ownCommand  = regexp.MustCompile(`^::(error|warning) title=deadzone%3A [^:,]*::`)
	ownMarkdown = regexp.MustCompile(`^(|## deadzone: [\w ]+|- (Client|Server): code|- [\w ,./]+|\| Verdict .*|\|---.*|\| [A-Z]+ \| code \| code \|)$`)
)

func htmlShape(page string) string {
	return quotedValue.ReplaceAllString(strings.Join(htmlTag.FindAllString(page, -1), ""), "")
}

func TestHostileTextStaysText(t *testing.T) {
	harmlessShape := htmlShape(render(t, HTML, saying(t, "x")))
	check := func(tt require.TestingT, text string) {
		r := saying(t, text)
		for name, format := range formats {
			if name != "json" {
				acts := func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || r == '\u202e' || r == '\u2028') }
				require.False(tt, strings.ContainsFunc(render(t, format, r), acts), name)
			}
		}
		require.True(tt, harmlessShape == htmlShape(render(t, HTML, r)), "the page's elements changed")

		for decoder := xml.NewDecoder(strings.NewReader(render(t, JUnit, r))); ; {
			next, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(tt, err)
			if element, ok := next.(xml.StartElement); ok {
				require.Regexp(tt, `^(test\w+|propert\w+|failure|error|skipped|system-out)$`, element.Name.Local)
			}
		}

		terminal, annotations := render(t, plainTerminal, r), render(t, Annotations, r)
		require.NotRegexp(tt, `(?m)^\s*::`, terminal)
		require.NotRegexp(tt, `##\w*\[`, terminal+annotations)
		for line := range strings.Lines(annotations) {
			require.Regexp(tt, ownCommand, line)
		}
		for _, line := range outsideCode(render(t, Markdown, r)) {
			require.Regexp(tt, ownMarkdown, line)
		}
	}
	// Each piece gets to begin a line.
	for some := range slices.Chunk(hostilePieces, 5) {
		check(t, strings.Join(some, "x\n")+"x\n"+strings.Join(some, ""))
	}
	check(t, "::error::evil")
	pieces := rapid.SliceOfN(rapid.SampledFrom(hostilePieces), 2, 6)
	for seed := range 6 {
		check(t, strings.Join(pieces.Example(seed), "")+"x")
	}
}

// outsideCode reads Markdown as CommonMark does, and returns the lines outside
// fenced blocks, with the word code in place of each code span that holds no bar.
func outsideCode(markdown string) (lines []string) {
	open := ""
	for line := range strings.SplitSeq(markdown, "\n") {
		switch trimmed := strings.TrimSpace(line); {
		case open != "":
			if strings.HasPrefix(trimmed, open) && strings.Trim(trimmed, "`") == "" {
				open = ""
			}
		case strings.HasPrefix(line, "```"):
			open = backticks.FindString(line)
		default:
			lines = append(lines, withoutSpans(line))
		}
	}
	return append(lines, open)
}

func withoutSpans(line string) string {
	runs := backticks.FindAllStringIndex(line, -1)
	for _, run := range runs[min(1, len(runs)):] {
		splitByTable := strings.HasPrefix(line, "|") && strings.Contains(line[runs[0][0]:run[0]], "|")
		if run[1]-run[0] == runs[0][1]-runs[0][0] && !splitByTable {
			return withoutSpans(line[:runs[0][0]] + "code" + line[run[1]:])
		}
	}
	return line
}

func TestThePageLoadsNothing(t *testing.T) {
	r, _ := storedReport(t)
	page := render(t, HTML, r)
	assert.Contains(t, page, "default-src 'none'")
	assert.NotRegexp(t, `<script|src=|url\(|@import|href="[^#d]`, page)
}

func TestPrintableCutsLongTextButNeverTheRerunCommand(t *testing.T) {
	long := strings.Repeat("é", 1000)
	assert.Equal(t, "x"+long[:598]+"…", Printable("x"+long))
	r := result("lost-ack", Fail, scenarios.Once)
	r.Again = long
	assert.Contains(t, story(r), long)
}
