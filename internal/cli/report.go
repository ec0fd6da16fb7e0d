package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/suites/report"
)

func reportCommand() *cobra.Command {
	var f outputFlags
	cmd := &cobra.Command{
		Use:   "report FILE...",
		Short: "Merge the JSON reports of shards, or turn one into another format",
		Long: `Read what --json wrote, merge it if it is the shards of one run, and write it in
any format.

Exit status: that of the run as a whole. A missing shard makes it 2, unless a
scenario failed. A repeated shard, or one from another run, is refused with 2.`,
		Example: `  deadzone report run.json --html run.html
  deadzone report shard-*.json --junit deadzone.xml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.prepareToMerge(cmd, args); err != nil {
				return err
			}
			r, err := readReports(args)
			if err != nil {
				return err
			}
			terminal := f.terminal(cmd)
			for _, result := range r.Results {
				terminal.Line(result)
			}
			return f.finish(terminal, r)
		},
	}
	f.register(cmd)
	prepareDespiteBadFlags(cmd, func() error { return f.prepareToMerge(cmd, cmd.Flags().Args()) })
	return cmd
}

// prepareToMerge is prepare, except that it spares a report which a flag took
// by mistake, as in report --html run.json or report --json shard-*.json.
func (f *outputFlags) prepareToMerge(cmd *cobra.Command, inputs []string) error {
	for _, file := range f.files(nil) {
		if info, err := os.Stat(file.path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		r, err := readReport(file.path)
		if err != nil {
			continue
		}
		unmerged := len(r.Shards) == 1 && r.Shards[0].Of > 1 && len(r.MissingShards) == 0
		if unmerged || len(inputs) == 0 || file.flag != "json" {
			return fmt.Errorf("--%s %s: that would overwrite a run's JSON report; give --%[1]s a file of its own", file.flag, file.path)
		}
	}
	return f.prepare(cmd, inputs...)
}

func readReports(paths []string) (*report.Report, error) {
	if len(paths) == 0 {
		return nil, errors.New("report needs at least one file that --json wrote")
	}
	var files []report.File
	for _, path := range paths {
		r, err := readReport(path)
		if err != nil {
			return nil, err
		}
		files = append(files, report.File{Name: report.Printable(path), Report: r})
	}
	return report.Merge(files...)
}

func readReport(path string) (*report.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := report.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", report.Printable(path), err)
	}
	return r, nil
}
