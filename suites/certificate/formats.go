package certificate

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

// JSON writes the certificate as JSON.
func JSON(w io.Writer, c *Certificate) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(c)
}

//go:embed certificate.html
var page string

var pageTemplate = sync.OnceValue(func() *template.Template { return report.NewPage(page) })

// HTML writes the certificate as one offline page.
func HTML(w io.Writer, c *Certificate) error { return pageTemplate().Execute(w, c) }

// Summary is the awards as plain lines, safe for a terminal.
func (c *Certificate) Summary() string {
	var lines []string
	for _, a := range c.Awards {
		lines = append(lines, fmt.Sprintf("%s: %s", a.Title(), report.Printable(a.Name)))
		if shortfall := a.Shortfall(); shortfall != "" {
			lines = append(lines, "  "+shortfall)
		}
	}
	return strings.Join(lines, "\n")
}

// Title is the award in a few words.
func (a Award) Title() string {
	if a.Level == NoLevel {
		return fmt.Sprintf("The %s reached no level", a.Subject)
	}
	return fmt.Sprintf("The %s is %s", a.Subject, a.Level)
}

// Shortfall says what kept the next level away; empty if none was tried.
func (a Award) Shortfall() string {
	if len(a.HeldBackBy) == 0 {
		return ""
	}
	text := fmt.Sprintf("To be %s it must pass %s.", a.Level.Choices()[a.Level.Rank()+1], some(a.HeldBackBy))
	if a.Claimed != "" {
		text = fmt.Sprintf("It claims %s. %s", a.Claimed, text)
	}
	return text
}

var meanings = map[scenarios.Subject]map[scenarios.Level]string{
	scenarios.Client: {
		scenarios.RetrySafe: "It retried through lost requests, lost replies and errors, and neither lost nor duplicated a write.",
		scenarios.Durable:   "It retried safely, and kept every accepted write, in order, through outages and being killed.",
		scenarios.Complete:  "It retried safely, kept every write through outages and being killed, and handled expired tokens, several users and instances, and conflicts.",
	},
	scenarios.Server: {
		scenarios.RetrySafe: "It applied each write once through retries, races and reused keys.",
		scenarios.Durable:   "It applied each write once through retries, races and reused keys, and through being killed.",
		scenarios.Complete:  "It applied each write once through retries, races and being killed, and across users, replicas, versions and notifications.",
	},
}

// Meaning is what the level says about the end.
func (a Award) Meaning() string { return meanings[a.Subject][a.Level] }
