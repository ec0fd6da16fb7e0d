package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/deadzone/deadzone/scenarios"
)

// Shard is one part of a run that was split.
type Shard struct {
	Index int   `json:"index"` // from 1
	Of    int   `json:"of"`
	Seed  int64 `json:"seed"`
	// SeedGiven means that the user chose the seed, so every shard of the run has it.
	SeedGiven bool `json:"seed_given,omitempty"`
	// Scenarios counts those of the whole run, and Selection is their digest.
	Scenarios int    `json:"scenarios"`
	Selection string `json:"selection"`
	// Target is a digest of the two ends and the config, less its credentials.
	Target string `json:"target"`
	// OthersRun means that another shard has a scenario to run, so this one need not.
	OthersRun bool `json:"others_run,omitempty"`
}

// File is a report, and where it was read from.
type File struct {
	Name string
	*Report
}

// Merge puts the shards of one run together, or returns the one report of a
// run that was not split. A missing shard is recorded in the result. A repeated
// one, or one from another run, is an error.
func Merge(files ...File) (*Report, error) {
	first := files[0]
	if len(files) == 1 && len(first.Shards) == 0 {
		return first.Report, nil
	}
	witness := slices.MaxFunc(files, func(a, b File) int { return a.knowsClient() - b.knowsClient() })
	merged := &Report{Format: Format, Version: first.Version, Client: witness.Client, Server: first.Server, Began: first.Began, Results: []Result{}}
	holders := map[int]string{}
	for _, file := range files {
		if len(file.Shards) == 0 {
			return nil, fmt.Errorf("%s is a whole run, and only reports made with --shard can be merged", file.Name)
		}
		for _, shard := range file.Shards {
			if how := mismatch(first, file, shard); how != "" {
				return nil, fmt.Errorf("%s and %s are not shards of one run: %s", first.Name, file.Name, how)
			}
			if holder, taken := holders[shard.Index]; taken {
				return nil, fmt.Errorf("shard %d/%d is given twice, in %s and %s", shard.Index, shard.Of, holder, file.Name)
			}
			holders[shard.Index] = file.Name
		}
		if file.knowsClient() == heardItsName && file.Client != witness.Client {
			return nil, fmt.Errorf("%s and %s are not shards of one run: they tested %s and %s", witness.Name, file.Name, Printable(witness.Client), Printable(file.Client))
		}
		merged.add(file.Report)
	}
	slices.SortFunc(merged.Shards, func(a, b Shard) int { return a.Index - b.Index })
	slices.SortStableFunc(merged.Results, func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), a.Level.Rank()-b.Level.Rank(), cmp.Compare(a.Scenario, b.Scenario))
	})
	merged.gatherSeeds()

	run := merged.Shards[0]
	for index := 1; index <= run.Of; index++ {
		if _, held := holders[index]; !held {
			merged.MissingShards = append(merged.MissingShards, index)
		}
	}
	names := map[string]bool{}
	for _, result := range merged.Results {
		names[result.Scenario] = true
	}
	if len(names) != len(merged.Results) || len(merged.MissingShards) == 0 && len(names) != run.Scenarios {
		return nil, fmt.Errorf("the run had %d scenarios, but its shards hold %d results for %d", run.Scenarios, len(merged.Results), len(names))
	}
	return merged, nil
}

// How well a shard knows the client, which it names by what it saw of it.
const (
	ranNothing = iota
	droveTheServer
	hadItsCommand
	heardItsName
)

func (r *Report) knowsClient() int {
	knows := ranNothing
	for _, result := range r.Results {
		switch {
		case result.Subject != scenarios.Client:
			knows = max(knows, droveTheServer)
		case result.Verdict == Pass || result.Verdict == Fail:
			return heardItsName
		default:
			knows = hadItsCommand
		}
	}
	return knows
}

// mismatch says how a shard in file shows itself to be of another run than first.
func mismatch(first, file File, shard Shard) string {
	switch want := first.Shards[0]; {
	case want.Of != shard.Of:
		return fmt.Sprintf("one was split in %d and the other in %d", want.Of, shard.Of)
	case first.Version != file.Version:
		return fmt.Sprintf("they were made by deadzone %s and %s", Printable(first.Version), Printable(file.Version))
	case want.Selection != shard.Selection:
		return "they were given different scenarios"
	case want.Target != shard.Target:
		return "they were given a different client, server or config"
	case (want.SeedGiven || shard.SeedGiven) && want.Seed != shard.Seed:
		return fmt.Sprintf("their seeds are %d and %d; give every shard the same --seed, or none", want.Seed, shard.Seed)
	}
	return ""
}

func (r *Report) add(part *Report) {
	r.Shards = append(r.Shards, part.Shards...)
	r.Results = append(r.Results, part.Results...)
	// Shards run side by side.
	r.DurationMS = max(r.DurationMS, part.DurationMS)
	if part.Began.Before(r.Began) {
		r.Began = part.Began
	}
	for _, failure := range part.SetUpErrors {
		if !slices.ContainsFunc(r.SetUpErrors, func(e SetUpError) bool { return e.Subject == failure.Subject && e.Message == failure.Message }) {
			r.SetUpErrors = append(r.SetUpErrors, failure)
		}
	}
}

func (r *Report) gatherSeeds() {
	var seeds []int64
	for _, shard := range r.Shards {
		if !slices.Contains(seeds, shard.Seed) {
			seeds = append(seeds, shard.Seed)
		}
	}
	if r.Seed = seeds[0]; len(seeds) > 1 {
		r.Seeds = seeds
	}
}
