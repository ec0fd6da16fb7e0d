// Package report holds the results of a run and writes them out, one file a
// format. The JSON form is complete: every other can be made from it.
package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/rules"
)

// Format is the version of the JSON report.
const Format = 1

// Report is one run.
type Report struct {
	Format  int    `json:"format"`
	Version string `json:"version,omitempty"` // of deadzone
	Seed    int64  `json:"seed"`
	// Seeds lists every seed, Seed first, if the results were made under several.
	Seeds []int64 `json:"seeds,omitempty"`
	// Client and Server name what was tested.
	Client     string    `json:"client"`
	Server     string    `json:"server"`
	Began      time.Time `json:"began,omitzero"`
	DurationMS int64     `json:"duration_ms"`

	// Shards are the parts of a sharded run that this report holds, and
	// MissingShards those that a merge was not given.
	Shards        []Shard `json:"shards,omitempty"`
	MissingShards []int   `json:"missing_shards,omitempty"`

	SetUpErrors []SetUpError `json:"setup_errors,omitempty"`
	Results     []Result     `json:"results"`
}

// SetUpError is why no scenario of a subject could be judged.
type SetUpError struct {
	Subject scenarios.Subject `json:"subject"`
	Message string            `json:"message"`
	Logs    []Log             `json:"logs,omitempty"`
}

// SetUpFailed is the Reason of a result that a SetUpError accounts for.
const SetUpFailed = "the set-up could not be judged"

// Verdict is what became of a scenario.
type Verdict string

// The verdicts.
const (
	Pass  Verdict = "pass"
	Fail  Verdict = "fail"
	Skip  Verdict = "skip"
	Error Verdict = "error" // it could not be judged
)

// Result is one scenario's verdict, and the story behind it.
type Result struct {
	Scenario string            `json:"scenario"`
	About    string            `json:"about,omitempty"`
	Subject  scenarios.Subject `json:"subject"`
	Level    scenarios.Level   `json:"level"`
	Race     bool              `json:"race,omitempty"`

	Verdict    Verdict          `json:"verdict"`
	Violations []Violation      `json:"violations"`
	Unobserved []scenarios.Rule `json:"unobserved,omitempty"`
	// Reason is why it was skipped, or could not be judged.
	Reason string `json:"reason,omitempty"`
	// BrokeOff is the error that ended a failing scenario early, before every rule could be checked.
	BrokeOff string `json:"-"`
	// Missed marks an error that is only trouble which was scripted and never happened.
	Missed bool `json:"missed,omitempty"`
	// Named marks a scenario that was asked for by name, so that to skip it is an error.
	Named bool `json:"named,omitempty"`
	// Mended lists the known failures that did not happen, and so fail the run.
	Mended []scenarios.Rule `json:"mended,omitempty"`
	Notes  []string         `json:"notes,omitempty"`

	DurationMS int64    `json:"duration_ms"`
	Timeline   []Moment `json:"timeline,omitempty"`
	Logs       []Log    `json:"logs,omitempty"`
	// Artifacts are the paths of files saved to explain a failure, such as a browser's screenshots and traces.
	Artifacts []string `json:"artifacts,omitempty"`
	Again     string   `json:"again,omitempty"` // the command that repeats it
}

// Violation is a broken promise, and whether it was known to be broken.
type Violation struct {
	rules.Violation
	Known bool   `json:"known,omitempty"`
	Why   string `json:"why,omitempty"` // as known_failures gives it
}

// Log is the last lines that one end printed.
type Log struct {
	Of    scenarios.Subject `json:"of"`
	Lines []string          `json:"lines"`
}

// Excuse marks the violations that are known failures, along with those that
// only follow from one, and notes the known failures that did not happen.
func (r *Result) Excuse(known map[scenarios.Rule]string) {
	for i := range r.Violations {
		v := &r.Violations[i]
		if v.Why, v.Known = known[v.Rule]; !v.Known {
			v.Why, v.Known = known[v.Follows]
		}
	}
	// A violation outranks an error, but a known one must not hide a program that broke down.
	if r.BrokeOff != "" && r.Known() {
		r.Verdict, r.Reason = Error, r.BrokeOff
	}
	if r.Race || r.BrokeOff != "" || r.Verdict != Pass && r.Verdict != Fail {
		return
	}
	for _, rule := range slices.Sorted(maps.Keys(known)) {
		if !slices.Contains(r.Unobserved, rule) && !slices.ContainsFunc(r.Violations, func(v Violation) bool { return v.Rule == rule }) {
			r.Mended = append(r.Mended, rule)
		}
	}
}

// Fails reports whether the result fails the run.
func (r Result) Fails() bool {
	unexplained := r.Verdict == Fail && len(r.Violations) == 0
	return unexplained || len(r.Mended) > 0 || slices.ContainsFunc(r.Violations, func(v Violation) bool { return !v.Known })
}

// Known reports whether the result is a failure that does not fail the run.
func (r Result) Known() bool { return r.Verdict == Fail && !r.Fails() }

// Unjudged reports whether the result leaves a question open.
func (r Result) Unjudged() bool { return r.Verdict == Error || r.Verdict == Skip && r.Named }

// Tally counts a report's results. Each is in exactly one count.
type Tally struct{ Passed, Failed, Known, Errors, Skipped int }

// Tally counts the results.
func (r *Report) Tally() (t Tally) {
	for _, result := range r.Results {
		switch {
		case result.Fails():
			t.Failed++
		case result.Known():
			t.Known++
		case result.Verdict == Pass:
			t.Passed++
		case result.Verdict == Error:
			t.Errors++
		default:
			t.Skipped++
		}
	}
	return t
}

// Gaps says what keeps the run as a whole from proving anything, beyond its results.
func (r *Report) Gaps() (gaps []string) {
	for _, index := range r.MissingShards {
		gaps = append(gaps, fmt.Sprintf("Shard %d/%d is missing, so its scenarios were not judged.", index, r.Shards[0].Of))
	}
	leftToOthers := len(r.Shards) == 1 && r.Shards[0].OthersRun
	if r.Tally().Skipped == len(r.Results) && !leftToOthers {
		gaps = append(gaps, "Nothing ran, so nothing is proven.")
	}
	return gaps
}

// ExitStatus is 1 if a scenario failed, otherwise 2 if something could not be
// judged or nothing ran, and otherwise 0.
func (r *Report) ExitStatus() int {
	switch {
	case slices.ContainsFunc(r.Results, Result.Fails):
		return 1
	case len(r.SetUpErrors) > 0 || len(r.Gaps()) > 0 || slices.ContainsFunc(r.Results, Result.Unjudged):
		return 2
	}
	return 0
}
