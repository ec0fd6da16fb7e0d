package report

import (
	"fmt"
	"io"
	"strings"
)

// mostAnnotations is how many of each kind GitHub shows for one step.
const mostAnnotations = 10

var (
	annotationMessage = strings.NewReplacer("%", "%25", "\n", "%0A")
	annotationTitle   = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

type annotation struct {
	title string
	lines []string
}

// Annotations writes GitHub workflow commands: an error for whatever keeps the
// run from passing, and a warning for each known failure.
func Annotations(w io.Writer, r *Report) error {
	var failures, known []annotation
	for _, gap := range r.Gaps() {
		failures = append(failures, annotation{"the run is incomplete", []string{gap}})
	}
	for _, failure := range r.SetUpErrors {
		failures = append(failures, annotation{failure.Title(), strings.Split(failure.Message, "\n")})
	}
	for _, result := range r.Results {
		a := annotation{result.Label() + " " + result.Scenario, append([]string{result.Gist()}, result.remedies()...)}
		if result.Again != "" {
			a.lines = append(a.lines, "Again: "+result.Again)
		}
		if result.wentWrong() {
			failures = append(failures, a)
		} else if result.Known() {
			known = append(known, a)
		}
	}
	_, err := io.WriteString(w, commands("error", failures)+commands("warning", known))
	return err
}

func commands(kind string, list []annotation) string {
	if len(list) > mostAnnotations {
		var titles []string
		for _, a := range list[mostAnnotations-1:] {
			titles = append(titles, a.title)
		}
		list = append(list[:mostAnnotations-1], annotation{fmt.Sprintf("%d more", len(titles)), []string{join(titles)}})
	}
	var text strings.Builder
	for _, a := range list {
		for i, line := range a.lines {
			a.lines[i] = Printable(line)
		}
		fmt.Fprintf(&text, "::%s title=%s::%s\n", kind, annotationTitle.Replace("deadzone: "+Printable(a.title)), annotationMessage.Replace(strings.Join(a.lines, "\n")))
	}
	return text.String()
}
