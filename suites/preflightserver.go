package suites

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// preflight makes clean writes with server.write, and one for each other route and user that the config gives.
func (r *serverRun) preflight() (calibration, error) {
	var c calibration
	var saved []landed
	for i, w := range cleanWrites {
		if c.onePerEntity && w.entity == cleanWrites[0].entity {
			continue
		}
		l, err := r.landOnce("server.write", scenarios.Send{Write: w.name, Entity: w.entity})
		if err == nil {
			saved = append(saved, l)
		} else if c.onePerEntity = i == 1 && l.attempt.Server != nil && l.attempt.Server.Meaning == dialect.Rejected; !c.onePerEntity {
			return c, err
		}
	}
	if err := cmp.Or(r.sleep(r.settleMargin()), r.calibrate(&c, saved)); err != nil {
		return c, err
	}
	if len(r.cfg.Server.Users) > 1 {
		l, err := r.landOnce("the second of server.users", scenarios.Send{Write: "ben", As: scenarios.Ben})
		if err == nil {
			err = cmp.Or(r.sleep(r.settleMargin()), r.findViewers(&c, saved[len(saved)-1].Write, l.Write))
		}
		if err != nil {
			return c, err
		}
	}
	if r.cfg.Server.Rotated != nil {
		if _, err := r.landOnce("server.rotated", scenarios.Send{Write: "rotated", As: scenarios.Rotated}); err != nil {
			return c, err
		}
	}
	for _, route := range scenarios.Route("").Choices() {
		if err := r.proveRoute(&c, scenarios.Route(route)); err != nil {
			return c, err
		}
	}
	return c, nil
}

// routeSettings names the setting that gives each route.
var routeSettings = map[scenarios.Route]string{
	"":                       "server.write",
	scenarios.SecondRoute:    "server.second_write",
	scenarios.NaturalRoute:   "server.natural_write",
	scenarios.VersionedRoute: "server.versions",
}

func (r *serverRun) proveRoute(c *calibration, route scenarios.Route) error {
	if r.cfg.Server.Route(route) == nil {
		return nil
	}
	// An edit needs something to edit, and a second operation may.
	var base landed
	var err error
	if route != scenarios.NaturalRoute {
		if base, err = r.landOnce(routeSettings[""], scenarios.Send{Write: "before-" + string(route), Entity: string(route)}); err != nil {
			return err
		}
	}
	l, err := r.landOnce(routeSettings[route], scenarios.Send{Write: string(route), Route: route})
	if err = cmp.Or(err, r.settle()); err != nil {
		return err
	}
	view, err := r.view(scenarios.Ana)
	if err != nil {
		return err
	}
	if c.probe.PerEffect[route] = count(view, l.Tracer); c.probe.PerEffect[route] == 0 {
		return r.errUnseen("a write made with " + routeSettings[route])
	}
	switch {
	case route == scenarios.VersionedRoute:
		c.probe.EditsOverwrite = !slices.Contains(view, base.Tracer)
	case route == scenarios.SecondRoute && c.probe.Shows == history.EveryEffect && !slices.Contains(view, base.Tracer):
		return errors.New("a write made with server.second_write hides its entity's earlier write from server.effects: choose an operation whose effect is listed beside it")
	}
	return nil
}

// landOnce sends a write once, with no retry that could count twice.
func (r *serverRun) landOnce(setting string, s scenarios.Send) (landed, error) {
	w := r.write(s)
	if _, err := r.attempt(r.ctx, w, s, nil); err != nil {
		return landed{}, err
	}
	l := landed{w, r.attempts(w)[0]}
	return l, r.explain(setting, l.attempt)
}

func (r *serverRun) explain(setting string, a history.Attempt) error {
	what := fmt.Sprintf("a clean write, %s %s,", a.Method, pathOf(a.URL))
	switch {
	case a.Saved():
		return nil
	case a.Server == nil:
		return cmp.Or(r.serverFailure(), fmt.Errorf("%s got no reply (%s): is the server running at %s?", what, a.Broken, r.servers[scenarios.TheServer].URL()))
	}
	return fmt.Errorf("%s was answered %s\nCheck %s, key and server.users", what, describeReply(a.Server), setting)
}
