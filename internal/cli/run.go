package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/report"
)

var errInterrupted = errors.New("interrupted")

type runFlags struct {
	targetFlags
	outputFlags
	failFast bool
	shard    string
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [SCENARIO | FILE | DIR]...",
		Short: "Run scenarios, and say which promises broke",
		Long: `Run scenarios, and say which promises broke. With none named, it runs the
catalog for the ends under test. An end that is not configured is the reference.

Exit status: 0 if nothing failed, 1 if a scenario failed, and 2 if none failed
but something could not be judged.`,
		Example: `  deadzone run lost-ack
  deadzone run --client 'node adapter.js'
  deadzone run --config deadzone.yaml --junit deadzone.xml`,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return scenarios.Names(), cobra.ShellCompDirectiveDefault
		},
		RunE: f.run,
	}
	f.targetFlags.register(cmd)
	f.outputFlags.register(cmd)
	cmd.Flags().BoolVar(&f.failFast, "fail-fast", false, "stop at the first failure")
	cmd.Flags().StringVar(&f.shard, "shard", "", "run only part `I/N` of the scenarios; deadzone report merges the parts")
	prepareDespiteBadFlags(cmd, func() error { return f.prepare(cmd, cmd.Flags().Args()...) })
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.prepare(cmd, args...); err != nil {
		return err
	}
	target, err := f.load(cmd)
	if err != nil {
		return err
	}
	list, err := scenarios.Select(args...)
	if len(args) == 0 {
		list = scenarios.Catalog(subjects(target.Config)...)
	}
	if err != nil {
		return err
	}
	if err := checkKnownFailures(target.Config, list); err != nil {
		return err
	}
	terminal := f.terminal(cmd)
	alone := len(list) == 1
	terminal.Stories = terminal.Stories || alone

	var part report.Shard
	var others []*scenarios.Scenario
	if cmd.Flags().Changed("shard") {
		shard, err := parseShard(f.shard)
		if err == nil {
			part, err = shard.record(target, list)
		}
		if err != nil {
			return err
		}
		list, others = shard.split(list)
	}

	progress := startProgress(terminal)
	suite := suites.Open(cmd.Context(), target, list, suites.Options{Parallel: f.parallel, FailFast: f.failFast, Again: f.again, Done: progress.done})
	defer suite.Close()
	// A scenario on its own gets its story in place of a line.
	progress.expect(list, func(r report.Result) bool { return !alone || r.Verdict == report.Skip && !list[0].Among(args) })
	r, err := suite.RunAll(cmd.Context(), list, f.seed)
	progress.stop()
	if err != nil {
		return errInterrupted
	}
	r.Version = version()
	for i, s := range list {
		r.Results[i].Named = s.Among(args)
	}
	if part.Of > 0 {
		part.Seed, part.SeedGiven = f.seed, cmd.Flags().Changed("seed")
		part.OthersRun = slices.ContainsFunc(others, func(s *scenarios.Scenario) bool { return suite.Skip(s) == "" })
		r.Shards = []report.Shard{part}
	}
	return f.finish(terminal, r)
}
