//go:build examples || soak

package examples_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

const matrixPreamble = `# Verdicts on third-party software

Each column is a folder of [examples/](../examples/README.md), run as it stands. ` +
	"`go test -tags examples ./examples` runs them all and checks this page; `-update` rewrites it." + `

A verdict is about the software as its example sets it up. A failing cell names the [rule](rules.md) that broke, and the cause, read in that software's source, is further down. † marks a failure that follows from the software's stated design: something to build around, not a defect. An empty cell was not run, and "skip" cannot apply.
`

const explorationPreamble = `
## Beyond the catalog

Each example has been searched with [deadzone explore](explore.md), at the level that it can be held to. The failures that its expected.yaml lists would use up the search, so the kinds of trouble that cause them were left out, and a bug that needs one of those could have been missed. A new failure is confirmed by ten runs of ten, by the software's source, and by the reference passing it. It is then kept in the example's folder, is shown above, and has its trouble left out too. The examples' other scenarios were written from reading the source.

` + "`make soak ONLY=./examples` repeats the searches as they then stand, and they must find nothing: `deadzone explore --seed 1 --runs RUNS --without KINDS`." + `

`

// matrix is docs/matrix.md, from examples that have run and met their expectations.
func matrix(all []*example) string {
	var page strings.Builder
	page.WriteString(matrixPreamble)
	for _, part := range []struct {
		title   string
		subject scenarios.Subject
	}{{"Clients", scenarios.Client}, {"Servers", scenarios.Server}} {
		columns := slices.DeleteFunc(slices.Clone(all), func(e *example) bool { return e.subject != part.subject })
		if len(columns) > 0 {
			fmt.Fprintf(&page, "\n## %s\n\n", part.title)
			writeGrid(&page, part.subject, columns)
		}
	}
	writeExploration(&page, all)
	page.WriteString("\n## Causes\n")
	for _, e := range all {
		e.writeCauses(&page)
	}
	return page.String()
}

func writeRow(page *strings.Builder, cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(page, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	page.WriteString("|\n")
}

func writeHead(page *strings.Builder, cells ...string) {
	writeRow(page, cells...)
	page.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
}

func writeGrid(page *strings.Builder, subject scenarios.Subject, columns []*example) {
	head := []string{"Scenario", "Level"}
	var names []string
	for _, s := range scenarios.Catalog(subject) {
		names = append(names, s.Name)
	}
	for _, e := range columns {
		head = append(head, e.link())
		for _, result := range e.results {
			if !slices.Contains(names, result.Scenario) {
				names = append(names, result.Scenario)
			}
		}
	}
	writeHead(page, head...)
	for _, name := range names {
		row, judged := []string{"`" + name + "`", ""}, false
		for _, e := range columns {
			cell := ""
			if result := e.result(name); result != nil {
				row[1], cell, judged = string(result.Level), e.cell(result), judged || result.Verdict != report.Skip
			}
			row = append(row, cell)
		}
		if judged {
			writeRow(page, row...)
		}
	}
}

func (e *example) cell(result *report.Result) string {
	f, fails := e.Failures[result.Scenario]
	if !fails {
		return string(result.Verdict)
	}
	cell := "**" + string(f.Rule) + "**"
	if f.Design {
		cell += " †"
	}
	if f.Sometimes {
		cell += " (some runs)"
	}
	return cell
}

func writeExploration(page *strings.Builder, all []*example) {
	page.WriteString(explorationPreamble)
	writeHead(page, "Example", "Level", "Found", "Runs", "Kinds left out")
	for _, e := range all {
		var found []string
		for _, result := range e.results {
			if e.Failures[result.Scenario].Found {
				found = append(found, "`"+result.Scenario+"`: "+e.cell(&result))
			}
		}
		writeRow(page, e.link(), string(e.exploredLevel), cmp.Or(strings.Join(found, ", "), "nothing more"),
			strconv.Itoa(e.Explore.Runs), cmp.Or(strings.Join(e.Explore.Without, ", "), "none"))
	}
}

func (e *example) link() string { return fmt.Sprintf("[%s](#%[1]s)", e.dir) }

func (e *example) writeCauses(page *strings.Builder) {
	fmt.Fprintf(page, "\n### %s\n\n[%s](../examples/%[1]s). %[3]s\n", e.dir, e.Software, strings.TrimSpace(e.About))
	if len(e.Failures) == 0 {
		return
	}
	page.WriteString("\n")
	writeHead(page, "Scenario", "Cause", "Stated design")
	var causes []failure
	sharing := map[failure][]string{}
	for _, result := range e.results {
		if f, fails := e.Failures[result.Scenario]; fails {
			cause := failure{Cause: strings.TrimSpace(f.Cause), Design: f.Design}
			if sharing[cause] == nil {
				causes = append(causes, cause)
			}
			sharing[cause] = append(sharing[cause], "`"+result.Scenario+"`")
		}
	}
	for _, f := range causes {
		writeRow(page, strings.Join(sharing[f], ", "), f.Cause, map[bool]string{true: "yes", false: "no"}[f.Design])
	}
}
