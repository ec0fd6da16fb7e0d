package certificate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

// neverTested is beyond what any scenario does.
var neverTested = []string{
	"Power loss and disk faults. A process is killed, but what it had handed to the operating system survives.",
	"Any build, config or operation other than those named here, and whether the adapter and the effects probe tell the truth.",
	"Every timing. A race that did not show under these seeds may still exist.",
}

func (c *Certificate) notTested(runs []*report.Report, cfg config.Config) []string {
	var list []string
	for _, a := range c.Awards {
		list = slices.Concat(list, unobserved(runs, a.Subject), c.skipped(a))
	}
	if len(c.Awards) == 1 {
		other := map[scenarios.Subject]string{
			scenarios.Client: "The server. The client ran against: " + c.Server + ".",
			scenarios.Server: "Any client. The server was driven by deadzone itself.",
		}
		list = append(list, other[c.Awards[0].Subject])
	}
	if cfg.Key.None {
		list = append(list, "Idempotency keys: the config says that this API has none.")
	}
	return append(list, neverTested...)
}

func unobserved(runs []*report.Report, subject scenarios.Subject) (list []string) {
	where := map[scenarios.Rule][]string{}
	for _, run := range runs {
		for _, result := range run.Results {
			for _, rule := range result.Unobserved {
				if result.Subject == subject && !slices.Contains(where[rule], result.Scenario) {
					where[rule] = append(where[rule], result.Scenario)
				}
			}
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(where)) {
		list = append(list, fmt.Sprintf("The %s's rule %s, which this set-up left unobserved in %s.", subject, rule, some(where[rule])))
	}
	return list
}

func (c *Certificate) skipped(a Award) (list []string) {
	if a.Claimed != "" && a.Claimed != scenarios.Complete {
		list = append(list, fmt.Sprintf("The %s's levels above %s, which it does not claim.", a.Subject, a.Claimed))
	}
	for _, o := range c.Scenarios {
		if o.Subject == a.Subject && o.Verdict == report.Skip && (a.Claimed == "" || o.Level.Rank() <= a.Claimed.Rank()) {
			list = append(list, fmt.Sprintf("The scenario %s: %s.", o.Scenario, o.Why))
		}
	}
	return list
}

// some names the first few, and counts the rest.
func some(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
