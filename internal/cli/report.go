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
			if err := f.prepare(cmd, args...); err != nil {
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
	return cmd
}

func readReports(paths []string) (*report.Report, error) {
	if len(paths) == 0 {
		return nil, errors.New("report needs at least one file that --json wrote")
	}
	var files []report.File
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		r, err := report.Read(file)
		file.Close()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", report.Printable(path), err)
		}
		files = append(files, report.File{Name: report.Printable(path), Report: r})
	}
	return report.Merge(files...)
}
