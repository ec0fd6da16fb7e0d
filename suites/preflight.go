package suites

import (
	"errors"
	"fmt"
	"slices"
	"time"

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

	clientName string
	can        []string
}

// cleanWrites are the preflight's writes. Each has content of its own, so that
// a dedupe bug cannot pass for overwriting, and there are enough that an
// unordered probe is unlikely to pass for an ordered one.
var cleanWrites = []struct{ name, entity string }{
	{"p1", "first"}, {"p2", "first"}, {"p3", "first"}, {"p4", "first"}, {"p5", "first"}, {"p6", "other"},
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
	view, err := w.view(scenarios.Ana)
	if err != nil {
		return err
	}
	var counts, positions []int
	var latencies []time.Duration
	var shown, latestOfEntity []bool
	for i, l := range saved {
		n := count(view, l.Tracer)
		if n > 0 {
			counts = append(counts, n)
		}
		if n > 0 && l.Entity == saved[0].Entity {
			positions = append(positions, slices.Index(view, l.Tracer))
		}
		shown = append(shown, n > 0)
		latestOfEntity = append(latestOfEntity, !slices.ContainsFunc(saved[i+1:], func(later landed) bool { return later.Entity == l.Entity }))
		latencies = append(latencies, l.attempt.Server.At.Sub(l.attempt.Forwarded))
	}
	slices.Sort(latencies)
	c.latency = latencies[len(latencies)/2]

	switch {
	case len(counts) == 0:
		return w.errUnseen("a clean write")
	case slices.Min(counts) != slices.Max(counts):
		return fmt.Errorf("the effects probe shows some clean writes %d times and others %d: make it show each effect equally often, for instance by listing only the records",
			slices.Max(counts), slices.Min(counts))
	case len(counts) == len(saved):
		c.probe.Shows = history.EveryEffect
	case slices.Equal(shown, latestOfEntity):
		c.probe.Shows = history.LatestPerEntity
	case len(counts) == 1 && shown[len(shown)-1]:
		c.probe.Shows = history.LatestOfAll
	default:
		// Acknowledged writes are missing in no pattern that overwriting explains. That is for the rules to judge.
		c.probe.Shows = history.EveryEffect
	}
	c.probe.PerEffect = map[scenarios.Route]int{"": counts[0]}
	c.probe.Unordered = !slices.IsSorted(positions)
	c.reply = shapeOf(saved)
	return nil
}

func (w *world) errUnseen(what string) error {
	return fmt.Errorf("the server acknowledged %s, but its tracer is not in what server.effects returns: "+
		"make the probe list the field that holds the tracer or, if effects take time to show, set server.timing.settle_ms", what)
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
