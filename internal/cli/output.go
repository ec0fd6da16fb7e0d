package cli

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/deadzone/deadzone/suites/report"
)

// outputFlags say where a report goes, for every command that makes one. The
// command calls prepare before anything that can fail, and finish at its end.
type outputFlags struct {
	json, junit, html, markdown string
	verbose                     bool
}

func (f *outputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.json, "json", "", "write the report as JSON to `FILE`, or with - to stdout")
	flags.StringVar(&f.junit, "junit", "", "write the report as JUnit XML to `FILE`")
	flags.StringVar(&f.html, "html", "", "write the report as one offline page to `FILE`")
	flags.StringVar(&f.markdown, "markdown", "", "write the report as Markdown to `FILE`")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show the timeline of every scenario, not only of failures")
}

func (f *outputFlags) files(r *report.Report) outputFiles {
	return slices.DeleteFunc(outputFiles{
		{"json", f.json, rendering(report.JSON, r)},
		{"junit", f.junit, rendering(report.JUnit, r)},
		{"html", f.html, rendering(report.HTML, r)},
		{"markdown", f.markdown, rendering(report.Markdown, r)},
	}, func(file outputFile) bool { return file.path == "" })
}

// prepare clears the way for the report's files. inputs are the files that the command reads, beyond its config.
func (f *outputFlags) prepare(cmd *cobra.Command, inputs ...string) error {
	return f.files(nil).prepare(cmd, inputs)
}

func (f *outputFlags) terminal(cmd *cobra.Command) report.Terminal {
	terminal := f.files(nil).terminal(cmd)
	terminal.Stories = f.verbose
	return terminal
}

// finish writes the report everywhere that it was asked for, and returns its exit status.
func (f *outputFlags) finish(terminal report.Terminal, r *report.Report) error {
	// Files first: a closed pipe on stdout ends the process.
	err := f.files(r).write()
	terminal.Finish(r)
	if err := errors.Join(err, tellGitHub(terminal.Out, r)); err != nil {
		return err
	}
	return exitStatus(r.ExitStatus())
}

// tellGitHub annotates the run and adds to its summary, when it is a step of a workflow.
func tellGitHub(log io.Writer, r *report.Report) error {
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		if err := report.Annotations(log, r); err != nil {
			return err
		}
	}
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		return writeFile(path, os.O_APPEND, rendering(report.Markdown, r))
	}
	return nil
}

// terminalWidth is 0 if out is no terminal, or one that cannot redraw a line.
func terminalWidth(out io.Writer) int {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err == nil && width == 0 {
		return 80 // a terminal that nobody has given a size
	}
	return max(width, 0)
}
