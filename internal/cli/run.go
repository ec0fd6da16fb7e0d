package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
)

var errInterrupted = errors.New("interrupted")

type runFlags struct {
	targetFlags
	outputFlags
	failFast bool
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
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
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
	if err := errors.Join(checkKnownFailures(target.Config, list), f.checkWritable()); err != nil {
		return err
	}

	terminal := f.terminal(cmd)
	options := suites.Options{Parallel: f.parallel, FailFast: f.failFast, Again: f.again, Done: terminal.Line}
	if len(list) == 1 {
		terminal.Stories, options.Done = true, nil
	}
	suite := suites.Open(cmd.Context(), target, list, options)
	defer suite.Close()
	r, err := suite.RunAll(cmd.Context(), list, f.seed)
	if err != nil {
		return errInterrupted
	}
	r.Version = version()
	for i, s := range list {
		r.Results[i].Named = s.Among(args)
	}
	return f.finish(terminal, r)
}
