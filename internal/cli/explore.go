package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/explore"
	"github.com/deadzone/deadzone/suites/report"
)

type exploreFlags struct {
	targetFlags
	outputFlags
	options explore.Options
}

func exploreCommand() *cobra.Command {
	var f exploreFlags
	f.untraced = true // or each of a search's many failing runs would leave a trace, some to one file at once
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Search for failures that no scenario was written for",
		Long: `Generate scenarios for the ends under test, and judge them by the same rules as
the catalog. Each distinct failure is shrunk to a few steps, and saved as a file
that deadzone run repeats. Shrinking goes on after --for or --runs is spent.

Exit status: 0 if nothing failed, 1 if a scenario failed, and 2 if none failed
but something could not be judged.`,
		Example: `  deadzone explore --client 'node adapter.js'
  deadzone explore --for 10m --out scenarios
  deadzone explore --runs 200 --seed 7 --junit explore.xml`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.targetFlags.register(cmd)
	f.outputFlags.register(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&f.options.For, "for", time.Minute, "how long to go on generating scenarios")
	flags.IntVar(&f.options.Runs, "runs", 0, "generate `N` scenarios, however long that takes unless --for is given too")
	flags.DurationVar(&f.options.ShrinkFor, "shrink-for", explore.DefaultShrinkFor, "how long to go on shrinking one failure")
	flags.StringVar(&f.options.Out, "out", "deadzone-found", "save failures as scenario files in `DIR`")
	flags.StringSliceVar(&f.options.Without, "without", nil, "leave out these `KINDS` of trouble, such as portal,kill-client")
	flags.BoolVar(&f.options.FailFast, "fail-fast", false, "stop at the first failure")
	_ = cmd.RegisterFlagCompletionFunc("without", completeTroubles) // the flag exists
	prepareDespiteBadFlags(cmd, func() error { return f.prepare(cmd) })
	return cmd
}

func completeTroubles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return explore.Troubles(), cobra.ShellCompDirectiveNoFileComp
}

func (f *exploreFlags) checkOptions(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	switch info, err := os.Stat(f.options.Out); {
	case f.options.For <= 0 || f.options.ShrinkFor <= 0:
		return errors.New("--for and --shrink-for must be more than 0s")
	case given("runs") && f.options.Runs < 1:
		return errors.New("--runs must be at least 1")
	case f.options.Out == "":
		return errors.New("--out is empty")
	case err == nil && !info.IsDir():
		return fmt.Errorf("--out %s is not a folder", f.options.Out)
	case err != nil && !errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("--out: %w", err)
	case given("runs") && !given("for"):
		f.options.For = 0
	}
	if err := explore.CheckTroubles(f.options.Without); err != nil {
		return fmt.Errorf("--without: %w", err)
	}
	return nil
}

func (f *exploreFlags) run(cmd *cobra.Command, _ []string) error {
	if err := errors.Join(f.prepare(cmd), f.checkOptions(cmd)); err != nil {
		return err
	}
	target, err := f.load(cmd)
	if err != nil {
		return err
	}
	if err := checkKnownFailures(target.Config, nil); err != nil {
		return err
	}
	terminal := f.terminal(cmd)
	lines := &progress{terminal: terminal, live: terminalWidth(terminal.Out) > 0, show: func(report.Result) bool { return true }}
	options := f.options
	options.Subjects, options.Seed, options.Parallel, options.Again, options.Found = subjects(target.Config), f.seed, f.parallel, f.again, lines.done
	search := explore.New(target, options)

	stop := watchSearch(lines, search)
	suite := suites.Open(cmd.Context(), target, search.Samples(), suites.Options{Parallel: f.parallel, BriefPasses: true})
	defer suite.Close()
	r := search.Run(cmd.Context(), suite)
	stop()
	for _, result := range r.Results {
		if result.Verdict == report.Skip {
			lines.done(result)
		}
	}
	if len(search.Progress().Coverage) > 0 {
		lines.say(search.Progress().Summary())
	}
	r.Version = version()
	// What a long search has found is worth having even if it is cut short, but that is never a pass.
	if interrupted := cmd.Context().Err() != nil; interrupted && r.ExitStatus() != 1 {
		return errInterrupted
	}
	return f.finish(terminal, r)
}

// watchSearch keeps a status line on a terminal, and elsewhere writes one now and then.
func watchSearch(lines *progress, search *explore.Search) (stop func()) {
	if !lines.live {
		return lines.every(10*time.Second, func() { lines.say(search.Progress().String()) })
	}
	return lines.every(200*time.Millisecond, func() {
		status := search.Progress().String() // before lines.mu, which the search takes under its own lock
		lines.mu.Lock()
		defer lines.mu.Unlock()
		lines.draw(status)
	})
}
