package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/deadzone/deadzone/suites/report"
)

// outputFlags say where a report goes, for every command that makes one.
type outputFlags struct {
	json    string
	verbose bool
}

func (f *outputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.json, "json", "", "write the report as JSON to `FILE`")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show the timeline of every scenario, not only of failures")
}

type outputFile struct {
	path  string
	write func(io.Writer, *report.Report) error
}

func (f *outputFlags) files() []outputFile {
	return slices.DeleteFunc([]outputFile{
		{f.json, report.JSON},
	}, func(file outputFile) bool { return file.path == "" })
}

// checkWritable finds a bad path before the run rather than after it.
func (f *outputFlags) checkWritable() error {
	for _, file := range f.files() {
		if err := os.MkdirAll(filepath.Dir(file.path), 0o777); err != nil {
			return err
		}
	}
	return nil
}

func (f *outputFlags) terminal(cmd *cobra.Command) report.Terminal {
	return report.Terminal{Out: cmd.OutOrStdout(), Color: term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "", Stories: f.verbose}
}

// finish writes the report everywhere that it was asked for, and returns its exit status.
func (f *outputFlags) finish(terminal report.Terminal, r *report.Report) error {
	terminal.Finish(r)
	for _, output := range f.files() {
		file, err := os.Create(output.path)
		if err != nil {
			return err
		}
		if err := errors.Join(output.write(file, r), file.Close()); err != nil {
			return err
		}
	}
	return exitStatus(r.ExitStatus())
}
