package explore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

// finding is one distinct failure.
type finding struct {
	failure
	symptom    symptom
	pattern    pattern
	from       int  // how many steps it had before it was shrunk
	reproduced int  // out of trials; negative if the search was interrupted first
	unfinished bool // time ran out before it could be shrunk further
	repeats    int  // other generated scenarios that it accounts for
	file       string
	created    bool // the file was not there before
}

// describe gives the scenario its name and its sentence. Both follow from what
// it takes to fail, so the same bug has the same name in the next search.
func (f *finding) describe() {
	troubles := words(troublesIn(f.scenario))
	if len(troubles) == 0 {
		troubles = []string{"plain-writes"}
	}
	const mostInName = 4
	f.scenario = new(*f.scenario)
	f.scenario.Name = strings.Join(slices.Concat([]string{cmp.Or(string(f.symptom.rule), "error"), "after"}, troubles[:min(len(troubles), mostInName)]), "-")
	if f.symptom.subject == scenarios.Server {
		f.scenario.Name = "server-" + f.scenario.Name
	}
	outcome := "broke " + string(f.symptom.rule)
	if f.symptom.rule == "" {
		outcome = "could not be judged"
	}
	f.scenario.About = fmt.Sprintf("With %s, the %s %s.", listed(troubles, "and"), f.symptom.subject, outcome)
}

// stepsIn counts a repeat as the steps of one round.
func stepsIn(steps []scenarios.Step) int {
	if last := steps[len(steps)-1]; last.Repeat != nil {
		return len(steps) - 1 + len(last.Repeat.Steps)
	}
	return len(steps)
}

func words(troubles []trouble) (list []string) {
	for _, t := range troubles {
		list = append(list, string(t))
	}
	return list
}

func listed(items []string, conjunction string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
	}
	return strings.Join(items, "")
}

// doubt turns a failure into an error if it never came again and a starved machine
// could have caused it. Among thousands of runs, some will meet such a moment.
func (f *finding) doubt() {
	certain := slices.ContainsFunc(f.result.Violations, func(v report.Violation) bool { return v.Follows == "" && !v.Timed })
	if r := &f.result; f.reproduced == 0 && r.Verdict == report.Fail && !certain {
		r.Reason = "this did not happen again in ten runs, and a busy machine could have caused it: " + r.Gist()
		r.Verdict, r.Violations = report.Error, []report.Violation{}
	}
}

// save writes the scenario into dir. It never replaces a file: another scenario
// under the same name is given a number.
func (f *finding) save(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for base, n := f.scenario.Name, 2; ; n++ {
		path, text := filepath.Join(dir, f.scenario.Name+".yaml"), f.scenario.Marshal()
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			_, err = fmt.Fprintf(file, "# Found by deadzone explore. %s\n%s", f.reproduction(), text)
			err, f.created = errors.Join(err, file.Close()), true
		} else if errors.Is(err, fs.ErrExist) {
			if there, unreadable := scenarios.Load(path); unreadable != nil || !bytes.Equal(there.Marshal(), text) {
				f.scenario.Name = base + "-" + strconv.Itoa(n)
				continue
			}
			err = nil
		}
		if err == nil {
			f.file, f.scenario.At.File = path, path
		}
		return err
	}
}

func (f *finding) reproduction() string {
	if f.reproduced < 0 {
		return "The search was interrupted before it was fully shrunk."
	}
	return fmt.Sprintf("It reproduced in %d of %d runs.", f.reproduced, trials)
}

// report is the finding's result, with how it was found in its notes.
func (f *finding) report() report.Result {
	r, s := f.result, f.scenario
	r.Scenario, r.About, r.Level, r.Race = s.Name, s.About, s.Level, s.Race
	r.Violations = slices.Clone(r.Violations)
	if i := slices.IndexFunc(r.Violations, func(v report.Violation) bool { return v.Rule == f.symptom.rule }); i > 0 {
		r.Violations[0], r.Violations[i] = r.Violations[i], r.Violations[0] // summaries show the first
	}
	r.Notes = append(slices.Clone(r.Notes), fmt.Sprintf("Shrunk from %d steps to %d. %s", f.from, stepsIn(s.Steps), f.reproduction()))
	if f.unfinished {
		r.Notes = append(r.Notes, "Shrinking ran out of time, so some of its steps may not matter.")
	}
	own := troublesIn(s)
	for _, choices := range f.pattern {
		i := slices.IndexFunc(choices, func(t trouble) bool { return slices.Contains(own, t) })
		if i >= 0 && len(choices) > 1 {
			others := words(slices.Delete(slices.Clone(choices), i, i+1))
			r.Notes = append(r.Notes, fmt.Sprintf("In place of %s, it also fails with %s.", choices[i], listed(others, "or")))
		}
	}
	if f.repeats > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("It accounts for %d more of the generated scenarios.", f.repeats))
	}
	if f.file != "" {
		r.Notes = append(r.Notes, "Saved as "+f.file)
	} else {
		r.Notes = append(r.Notes, "The scenario:\n"+strings.TrimSpace(string(s.Marshal())))
	}
	return r
}
