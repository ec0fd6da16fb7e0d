package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitRun struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Skipped    int             `xml:"skipped,attr"`
	Timestamp  string          `xml:"timestamp,attr,omitempty"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes the report as JUnit XML. It holds a failure or an error exactly
// when the exit status is not 0. A known failure counts as skipped.
func JUnit(w io.Writer, r *Report) error {
	suite := junitSuite{Properties: []junitProperty{
		{"client", Printable(r.Client)}, {"server", Printable(r.Server)}, {"seed", fmt.Sprint(r.Seed)}, {"version", Printable(r.Version)},
	}}
	if len(r.Seeds) > 1 {
		suite.Properties = append(suite.Properties, junitProperty{"seeds", join(r.Seeds)})
	}
	if !r.Began.IsZero() {
		suite.Timestamp = r.Began.UTC().Format(time.DateOnly + "T" + time.TimeOnly)
	}
	for _, result := range r.Results {
		suite.add(junitCaseOf(result, r.SetUpErrors))
	}
	for _, gap := range r.Gaps() {
		suite.add(junitCase{Name: gap, Class: "deadzone", Time: junitTime(0), Error: &junitOutcome{Message: gap}})
	}
	suite.Name, suite.Time = "deadzone", junitTime(r.DurationMS)

	text, err := xml.MarshalIndent(junitRun{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func junitCaseOf(r Result, setUpErrors []SetUpError) junitCase {
	c := junitCase{Name: Printable(r.Scenario), Class: "deadzone." + string(r.Subject), Time: junitTime(r.DurationMS)}
	if i := slices.IndexFunc(setUpErrors, func(e SetUpError) bool { return e.Subject == r.Subject }); i >= 0 && r.Reason == SetUpFailed {
		r.Reason, r.Logs = SetUpFailed+": "+setUpErrors[i].Message, setUpErrors[i].Logs
	}
	outcome := &junitOutcome{Message: Printable(r.Gist())}
	switch {
	case r.Fails():
		c.Failure, outcome.Text = outcome, story(r)
	case r.Unjudged():
		c.Error, outcome.Text = outcome, story(r)
	case r.Known():
		c.Skipped, c.Output = outcome, story(r)
	case r.Verdict == Skip:
		c.Skipped = outcome
	default:
		c.Output = Printable(strings.Join(r.remarks(), "; "))
	}
	return c
}

func (s *junitSuite) add(c junitCase) {
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

func junitTime(ms int64) string { return fmt.Sprintf("%.3f", float64(ms)/1000) }
