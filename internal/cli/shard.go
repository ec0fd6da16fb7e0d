package cli

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deadzone/deadzone/fakeserver/redact"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/certificate"
	"github.com/deadzone/deadzone/suites/report"
)

// shard is one of several parts of a run, counted from 1.
type shard struct{ index, of int }

func parseShard(text string) (shard, error) {
	before, after, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(before)
	of, errOf := strconv.Atoi(after)
	if errIndex != nil || errOf != nil || index < 1 || index > of || of > report.MaxShards {
		return shard{}, fmt.Errorf("--shard %q must be I/N, such as 1/3, with I from 1 to N and N at most %d", text, report.MaxShards)
	}
	return shard{index, of}, nil
}

// dealingOrder depends on the scenarios alone, not on the order in which they
// were named. Dealt out in it, each shard gets an equal share of every level,
// so that the split stays even when a claim skips the higher ones, and an equal
// share of the long scenarios.
func dealingOrder(list []*scenarios.Scenario) []*scenarios.Scenario {
	steps := map[*scenarios.Scenario]int{}
	for _, s := range list {
		plan, _ := s.Plan() // it was checked when it was loaded
		steps[s] = len(plan)
	}
	return slices.SortedFunc(slices.Values(list), func(a, b *scenarios.Scenario) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), a.Level.Rank()-b.Level.Rank(), steps[b]-steps[a], cmp.Compare(a.Name, b.Name))
	})
}

// split returns this shard's scenarios, and the other shards', each in the order given.
func (s shard) split(list []*scenarios.Scenario) (own, others []*scenarios.Scenario) {
	dealt := map[*scenarios.Scenario]int{}
	for i, scenario := range dealingOrder(list) {
		dealt[scenario] = i%s.of + 1
	}
	for _, scenario := range list {
		if dealt[scenario] == s.index {
			own = append(own, scenario)
		} else {
			others = append(others, scenario)
		}
	}
	return own, others
}

// record is what a merge needs to tell this run's shards from another's.
func (s shard) record(target suites.Target, all []*scenarios.Scenario) (report.Shard, error) {
	config, err := certificate.PublicConfig(target.Config)
	ends := []string{target.Client.Traits().Name, target.Server.Traits().Name}
	new(redact.Secrets).Redact(&ends)
	var selection []string
	for _, scenario := range dealingOrder(all) {
		selection = append(selection, scenario.Name, scenario.About, string(scenario.Subject), string(scenario.Level))
	}
	return report.Shard{Index: s.index, Of: s.of, Scenarios: len(all), Selection: digest(selection), Target: digest(append(ends, config))}, err
}

func digest(parts []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:12])
}
