package suites

import (
	"context"
	"errors"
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
		for blank := result; ctx.Err() == nil; {
			var starved string
			result, h, starved = s.runOnce(ctx, blank, scenario, plan, seed)
			if starved == "" || len(blank.Notes) == mostReruns {
				break
			}
			blank.Notes = append(blank.Notes, "run again, because "+starved)
		}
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

// runOnce also says why the machine, rather than the target, may be to blame for a bad result.
func (s *Suite) runOnce(ctx context.Context, result report.Result, scenario *scenarios.Scenario, plan []scenarios.Step, seed int64) (_ report.Result, _ *history.History, starved string) {
	// Each scenario has its own stream of chance, the same whatever else runs.
	name := fnv.New64a()
	name.Write([]byte(scenario.Name))
	if len(result.Notes) > 0 {
		defer s.rerunTurn(ctx)()
	}
	w, err := s.newWorld(ctx, scenario, plan, seed^int64(name.Sum64()>>1))
	if err != nil {
		result.Verdict, result.Reason = report.Error, err.Error()
		return result, nil, ""
	}
	defer w.close()
	w.reruns = len(result.Notes)
	began := s.starvation.mark(time.Now())
	if w.reruns == 0 && s.overTCP {
		go w.abandonIfSwamped(began)
	}
	missed, err := w.play(*s.calibrations[scenario.Subject])
	h := w.snapshot()

	judgement := rules.Judge(h)
	swamped := errors.Is(context.Cause(w.ctx), errSwamped) || s.starvation.swampedSince(began)
	if swamped {
		provable := slices.DeleteFunc(slices.Clone(judgement.Violations), func(v rules.Violation) bool { return restsOnTime(h, v) })
		if slices.ContainsFunc(provable, func(v rules.Violation) bool { return v.Follows == "" }) {
			judgement.Violations = provable
		} else if len(judgement.Violations) > 0 || err != nil {
			judgement.Violations, err = nil, errSwamped
		}
	}
	problems := slices.Concat(judgement.Doubts, missed)
	if late := lateFault(h); late != "" {
		problems = append(problems, late)
	}
	if err != nil {
		problems = []string{err.Error()}
	}
	result.Unobserved, result.Timeline = judgement.Unobserved, report.Timeline(h, judgement)
	for _, v := range judgement.Violations {
		result.Violations = append(result.Violations, report.Violation{Violation: v})
	}
	switch {
	case len(judgement.Violations) > 0:
		result.Verdict, result.Logs = report.Fail, w.logs()
	case len(problems) > 0:
		result.Verdict, result.Reason, result.Logs = report.Error, strings.Join(problems, "; "), w.logs()
		result.Missed = err == nil && len(judgement.Doubts) == 0
	default:
		result.Verdict = report.Pass
	}
	if err != nil && result.Verdict == report.Fail {
		result.BrokeOff = err.Error()
		result.Notes = append(result.Notes, "it did not run to its end: "+result.BrokeOff)
	}
	result.Excuse(s.target.Config.KnownFailures[scenario.Name])
	if result.Fails() || result.Unjudged() {
		w.saveArtifacts(&result)
	}

	// A rerun could erase a real race, so it is only for what a slow machine could have caused.
	certain := slices.ContainsFunc(judgement.Violations, func(v rules.Violation) bool { return v.Follows == "" && !v.Timed })
	if result.Verdict == report.Pass && !judgement.Marginal && !faultMayBeUnfelt(h) || certain || err != nil && !swamped {
		return result, h, ""
	}
	return result, h, starvationIn(h, s.starvation.total()-began.lost)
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
