package report

import (
	"bufio"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/deadzone/deadzone/scenarios"
)

var (
	//go:embed page.css
	pageStyle string
	//go:embed diagram.css
	diagramStyle string
	//go:embed report.html
	reportPage string
)

// NewPage parses the template of an offline page in the report's style. It
// begins with {{template "head" TITLE}}, and passes outside text through text.
func NewPage(source string) *template.Template {
	head := `{{define "head"}}<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>deadzone: {{text .}}</title>
<style>` + pageStyle + `</style>{{end}}`
	return template.Must(template.New("page").Funcs(template.FuncMap{"text": visibleLines, "lower": strings.ToLower}).Parse(head + source))
}

func visibleLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = visible(line)
	}
	return strings.Join(lines, "\n")
}

var reportTemplate = sync.OnceValue(func() *template.Template {
	return NewPage(`{{define "diagram style"}}<style>` + diagramStyle + `</style>{{end}}` + reportPage)
})

// mostOpen keeps a page of very many failures quick to open. The rest open on a click.
const mostOpen = 25

// A card is one result as the page shows it.
type card struct {
	Result
	ID int
}

func (c card) Open() bool           { return c.wentWrong() && c.ID < mostOpen }
func (c card) Took() string         { return seconds(c.DurationMS) }
func (c card) Causes() []Violation  { return c.causes() }
func (c card) Consequences() string { return c.consequences() }
func (c card) MendedNotice() string { return c.mendedNotice() }
func (c card) Remedies() []string   { return c.remedies() }
func (c card) Remarks() []string    { return c.remarks() }
func (c card) Rows() []row          { return diagram(c.Timeline) }

// A band is one row of the matrix.
type band struct {
	Subject scenarios.Subject
	Level   scenarios.Level
	Cards   []card
}

// HTML writes the report as one page that loads nothing and runs no script.
func HTML(w io.Writer, r *Report) error {
	var cards []card
	var bands []band
	for id, result := range worstFirst(r.Results) {
		i := slices.IndexFunc(bands, func(b band) bool { return b.Subject == result.Subject && b.Level == result.Level })
		if i < 0 {
			i, bands = len(bands), append(bands, band{Subject: result.Subject, Level: result.Level})
		}
		cards = append(cards, card{result, id})
		bands[i].Cards = append(bands[i].Cards, cards[id])
	}
	slices.SortFunc(bands, func(a, b band) int {
		if a.Subject != b.Subject {
			return strings.Compare(string(a.Subject), string(b.Subject))
		}
		return a.Level.Rank() - b.Level.Rank()
	})
	buffered := bufio.NewWriter(w)
	err := reportTemplate().Execute(buffered, map[string]any{
		"Report": r, "Bands": bands, "Cards": cards, "Tone": []string{"pass", "fail", "error"}[r.ExitStatus()],
	})
	if err != nil {
		return err
	}
	return buffered.Flush()
}
