package suites

import (
	"context"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/deadzone/deadzone/fakeserver/redact"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/report"
	"github.com/deadzone/deadzone/suites/rules"
)

// Run runs one scenario, of a subject that the suite was opened for. Calls may overlap.
func (s *Suite) Run(ctx context.Context, scenario *scenarios.Scenario, seed int64) report.Result {
	began := time.Now()
	result := report.Result{Scenario: scenario.Name, About: scenario.About, Subject: scenario.Subject, Level: scenario.Level, Race: scenario.Race, Violations: []report.Violation{}}
	plan, err := scenario.Plan()
	var h *history.History
	switch skip := s.skip(scenario, plan); {
	case err != nil:
		result.Verdict, result.Reason = report.Error, err.Error()
	case skip != "":
		result.Verdict, result.Reason = report.Skip, skip
	case s.calibrations[scenario.Subject] == nil:
		result.Verdict, result.Reason = report.Error, report.SetUpFailed
	default:
		result, h = s.runUntilUnstarved(ctx, result, job{scenario: scenario, plan: plan, seed: ownSeed(scenario, seed)})
		if s.options.Again != nil {
			result.Again = s.options.Again(scenario, seed)
		}
	}
	if ctx.Err() != nil && (result.Verdict == "" || result.Verdict == report.Error) {
		result.Verdict, result.Reason, result.Timeline, result.Logs = report.Skip, context.Cause(ctx).Error(), nil, nil
	}
	result.DurationMS = time.Since(began).Milliseconds()
	s.secrets(h).Redact(&result)
	result.Scenario = scenario.Name // reports are merged and compared by it
	return result
}

// ownSeed gives each scenario its own stream of chance, the same whatever else runs.
func ownSeed(scenario *scenarios.Scenario, seed int64) int64 {
	name := fnv.New64a()
	name.Write([]byte(scenario.Name))
	return seed ^ int64(name.Sum64()>>1)
}

// outcome is what came of one run of a scenario.
type outcome struct {
	rules.Judgement
	history *history.History
	missed  []string // scripted trouble that never happened
	err     error    // why it did not run to its end
}

func (w *world) playAndJudge() outcome {
	missed, err := w.play(*w.suite.calibrations[w.scenario.Subject])
	h := w.snapshot()
	if skipper, ok := w.suite.target.Client.(Skipper); ok {
		place, _ := w.place(scenarios.TheClient) // only its name is needed
		h.Skips = skipper.Skips(place)
	}
	return outcome{rules.Judge(h), h, missed, err}
}

// conclude fills in a result with the verdict on an outcome, and the evidence for it.
func (w *world) conclude(result report.Result, o outcome) report.Result {
	problems := slices.Concat(o.Doubts, o.missed)
	if late := lateFault(o.history); late != "" {
		problems = append(problems, late)
	}
	if o.err != nil {
		problems = []string{o.err.Error()}
	}
	result.Unobserved = o.Unobserved
	if o.history.Terms.Probe.Repeats {
		result.Notes = append(result.Notes, noteRepeats)
	}
	for _, v := range o.Violations {
		result.Violations = append(result.Violations, report.Violation{Violation: v})
	}
	switch {
	case len(o.Violations) > 0:
		result.Verdict, result.Logs = report.Fail, w.logs()
	case len(problems) > 0:
		result.Verdict, result.Reason, result.Logs = report.Error, strings.Join(problems, "; "), w.logs()
		result.Missed = o.err == nil && len(o.Doubts) == 0
	default:
		result.Verdict = report.Pass
	}
	if result.Verdict != report.Pass || !w.suite.options.BriefPasses {
		result.Timeline = report.Timeline(o.history, o.Judgement)
	}
	if o.err != nil && result.Verdict == report.Fail {
		result.BrokeOff = o.err.Error()
		result.Notes = append(result.Notes, "it did not run to its end: "+result.BrokeOff)
	}
	result.Excuse(w.cfg.KnownFailures[w.scenario.Name])
	if result.Fails() || result.Unjudged() {
		w.saveArtifacts(&result)
	}
	return result
}

// play runs the scenario to its end, and returns the scripted trouble that never happened.
func (w *world) play(c calibration) (missed []string, err error) {
	if w.scenario.Subject == scenarios.Server {
		r, err := w.newServerRun(c)
		if err == nil {
			err = r.play()
		}
		return r.missed, err
	}
	r, err := w.newClientRun(c)
	if err == nil {
		err = r.play()
	}
	if err != nil && w.ctx.Err() == nil && w.servers[scenarios.TheServer] != nil {
		// A duplicate effect outranks the error, so look for one. If this fails too, err stands.
		_ = w.probe(c.viewers)
	}
	return r.missed, err
}

func (w *world) saveArtifacts(result *report.Result) {
	witness, ok := w.suite.target.Client.(Witness)
	if !ok || w.scenario.Subject != scenarios.Client || w.ctx.Err() != nil {
		return
	}
	place, err := w.place(scenarios.TheClient)
	if err == nil {
		result.Artifacts, err = witness.SaveArtifacts(place)
	}
	if err != nil {
		result.Notes = append(result.Notes, "an artifact was not saved: "+err.Error())
	}
}

func (w *world) logs() (logs []report.Log) {
	for _, log := range []report.Log{{Of: scenarios.Client, Lines: w.clientLog.lines()}, {Of: scenarios.Server, Lines: w.serverLog.lines()}} {
		if len(log.Lines) > 0 {
			logs = append(logs, log)
		}
	}
	return logs
}

// secrets knows the config's credentials, and those that crossed the wire in h.
func (s *Suite) secrets(h *history.History) *redact.Secrets {
	secrets := new(redact.Secrets)
	server := s.target.Config.Server
	for _, command := range []string{s.target.Config.Client.Command, server.Command, server.Effects.Command} {
		secrets.AddCommand(command)
	}
	for _, headers := range append(slices.Clone(server.Users), server.Rotated) {
		for name, value := range headers {
			secrets.AddCredential(name, value)
		}
	}
	for route := range routeSettings {
		if request := server.Route(route); request != nil {
			for name, value := range request.Headers {
				secrets.AddHeader(name, value)
			}
		}
	}
	if h != nil {
		for _, a := range h.Attempts {
			secrets.AddHeaders(a.Header)
			if a.Server != nil {
				secrets.AddHeaders(a.Server.Header)
			}
		}
	}
	return secrets
}
