package suites

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
)

// calibration is what a few clean writes showed about the set-up.
type calibration struct {
	probe   history.Probe
	reply   history.ReplyShape
	viewers []scenarios.User
	latency time.Duration // of the server, for a typical write
	// onePerEntity means that the server refuses a second write to an entity.
	onePerEntity bool
	// lookups means that the client does not send its writes by GET.
	lookups bool

	clientName string
	can        []string
}

// cleanWrites are the preflight's writes. Each has content of its own, so that
// a dedupe bug cannot pass for overwriting. With nine to one entity, a probe in
// random order passes for an ordered one once in 362,880 runs.
var cleanWrites = []struct{ name, entity string }{
	{"p1", "first"}, {"p2", "first"}, {"p3", "first"}, {"p4", "first"}, {"p5", "first"},
	{"p6", "first"}, {"p7", "first"}, {"p8", "first"}, {"p9", "first"}, {"p10", "other"},
}

// landed is a write that reached the server exactly once, and what it answered.
type landed struct {
	*history.Write
	attempt history.Attempt
}

// calibrate works out what the probe shows, from clean writes that were saved in this order.
func (w *world) calibrate(c *calibration, saved []landed) error {
	if err := w.sleep(config.Millis(w.cfg.Server.Timing.SettleMS)); err != nil {
		return err
	}
	view, text, err := w.viewWithText(scenarios.Ana)
	if err != nil {
		return err
	}
	shows, explained := whatShows(view, saved)
	if !explained {
		if err := w.checkSettled(view); err != nil {
			return err
		}
	}
	var counts, positions []int
	var latencies []time.Duration
	tree, _ := dialect.ParseJSON(text)
	for i, l := range saved {
		n := count(view, l.Tracer)
		if other := saved[(i+len(saved)/2)%len(saved)].Tracer; n > 1 {
			n /= likeRecords(tree, l.Tracer, other)
			c.probe.Repeats = c.probe.Repeats || n > 1 && !inOwnPlaces(string(text), l.Tracer, other) && !ofSeveralKinds(tree, l.Tracer, other)
		}
		if n > 0 {
			counts = append(counts, n)
		}
		if n > 0 && l.Entity == saved[0].Entity {
			positions = append(positions, slices.Index(view, l.Tracer))
		}
		latencies = append(latencies, l.attempt.Server.At.Sub(l.attempt.Forwarded))
	}
	switch {
	case len(counts) == 0:
		return fmt.Errorf("%w\nIts reply was %s\nIf that is an error, say under errors where its code is", w.errUnseen("a clean write"), describeReply(saved[0].attempt.Server))
	case slices.Min(counts) != slices.Max(counts):
		return fmt.Errorf("the effects probe shows some clean writes %d times and others %d: make it show each effect equally often, for instance by listing only the records",
			slices.Max(counts), slices.Min(counts))
	case shows == history.LatestOfAll && w.cfg.Server.URL != "" && w.suite.options.Parallel != 1:
		return errors.New("the effects probe shows only the latest write of all, and scenarios that share server.url would overwrite each other: " +
			"make it list every entity, give server.command, or run with --parallel 1")
	}
	slices.Sort(latencies)
	c.latency, c.reply = latencies[len(latencies)/2], shapeOf(saved)
	c.probe.Shows, c.probe.Unordered, c.probe.PerEffect = shows, !slices.IsSorted(positions), map[scenarios.Route]int{"": counts[0]}
	return nil
}

// whatShows also reports whether overwriting explains every write that is
// missing from the view. If it does not, the loss is for the rules to judge.
func whatShows(view []string, saved []landed) (_ history.Shows, explained bool) {
	every, perEntity, ofAll := true, true, true
	for i, l := range saved {
		shown := slices.Contains(view, l.Tracer)
		overwritten := slices.ContainsFunc(saved[i+1:], func(later landed) bool { return later.Entity == l.Entity })
		every, perEntity, ofAll = every && shown, perEntity && shown != overwritten, ofAll && shown == (i == len(saved)-1)
	}
	switch {
	case every:
		return history.EveryEffect, true
	case perEntity:
		return history.LatestPerEntity, true
	case ofAll:
		return history.LatestOfAll, true
	}
	return history.EveryEffect, false
}

// checkSettled tells effects that are only late, which is a matter of set-up, from lost ones.
func (w *world) checkSettled(before []string) error {
	const longest = 2 * time.Second
	for pause := longest / 64; pause < longest; pause *= 2 {
		if err := w.sleep(pause); err != nil {
			return err
		}
		view, err := w.view(scenarios.Ana)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(view, func(tracer string) bool { return !slices.Contains(before, tracer) }) {
			return fmt.Errorf("effects were still appearing in the probe more than %d ms after the server had acknowledged them: "+
				"set server.timing.settle_ms to the longest that one can take", w.cfg.Server.Timing.SettleMS)
		}
	}
	return nil
}

var (
	nextPageLink  = regexp.MustCompile(`(?i)rel="?next`)
	nextPageField = regexp.MustCompile(`(?i)"has_?(more|next_?page)"\s*:\s*true|"next"\s*:\s*"(https?:|\\?/)|` +
		`next_?(page_?(url|token)|link)"\s*:\s*"[^"]|"total_?pages"\s*:\s*([2-9]|1\d)`)
)

// checkWhole reports a probe that says it has another page, on which effects would pass for lost.
func checkWhole(reply *fakeserver.Reply) error {
	if slices.ContainsFunc(reply.Header.Values("Link"), nextPageLink.MatchString) || nextPageField.Match(reply.Body) {
		return errors.New("its reply is one page of several: ask for them all in server.effects.get, or read them with server.effects.command")
	}
	return nil
}

func (w *world) errUnseen(what string) error {
	return fmt.Errorf("the server acknowledged %s, but its tracer is not in what server.effects returns: make the probe list "+
		"the field that holds the tracer, for every record and not one page of them; if effects take time to show, set server.timing.settle_ms", what)
}

func count(view []string, tracer string) int {
	return len(view) - len(slices.DeleteFunc(slices.Clone(view), func(t string) bool { return t == tracer }))
}

func shapeOf(saved []landed) history.ReplyShape {
	shape := history.ReplyShape{Body: true, Location: true}
	seen := map[string]int{}
	for _, l := range saved {
		reply := l.attempt.Server
		shape.Body = shape.Body && len(reply.Body) > 0
		shape.Location = shape.Location && reply.Header.Get("Location") != ""
		tree, _ := dialect.ParseJSON(reply.Body)
		object, _ := tree.(map[string]any)
		for name := range object {
			if seen[name]++; seen[name] == len(saved) {
				shape.Fields = append(shape.Fields, name)
			}
		}
	}
	slices.Sort(shape.Fields)
	return shape
}

// findViewers works out whose view of the probe shows both users' effects once,
// given a saved write of each.
func (w *world) findViewers(c *calibration, anas, bens *history.Write) error {
	if err := w.sleep(config.Millis(w.cfg.Server.Timing.SettleMS)); err != nil {
		return err
	}
	asAna, errAna := w.view(scenarios.Ana)
	asBen, errBen := w.view(scenarios.Ben)
	switch {
	case errAna != nil || errBen != nil:
		return errors.Join(errAna, errBen)
	case slices.Contains(asAna, bens.Tracer):
		c.viewers = []scenarios.User{scenarios.Ana}
	case !slices.Contains(asBen, bens.Tracer):
		return w.errUnseen("the second user's write")
	case slices.Contains(asBen, anas.Tracer):
		c.viewers = []scenarios.User{scenarios.Ben}
	default:
		c.viewers = []scenarios.User{scenarios.Ana, scenarios.Ben}
	}
	return nil
}
