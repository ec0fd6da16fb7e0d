package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deadzone/deadzone/suites/report"
)

const toStdout = "-"

// outputFile is a file that a command writes at its end, and the flag that named it.
type outputFile struct {
	flag, path string
	render     func(io.Writer) error
}

func rendering[T any](format func(io.Writer, T) error, value T) func(io.Writer) error {
	return func(w io.Writer) error { return format(w, value) }
}

type outputFiles []outputFile

// prepare removes what an earlier run left, so that it cannot pass for the work
// of a run that ends early, and finds a bad path before the run rather than after it.
func (files outputFiles) prepare(cmd *cobra.Command, inputs []string) error {
	if config := cmd.Flag("config"); config != nil {
		inputs = append(slices.Clone(inputs), config.Value.String(), defaultConfig)
	}
	var problems []error
	for i, file := range files {
		same := func(other string) bool { return samePath(file.path, other) }
		var err error
		if j := slices.IndexFunc(files[:i], func(other outputFile) bool { return same(other.path) }); j >= 0 {
			err = fmt.Errorf("--%s goes there too", files[j].flag)
		} else if file.path != toStdout && slices.ContainsFunc(inputs, same) {
			err = errors.New("that would overwrite a file which this command reads")
		} else if isYAML(file.path) {
			err = fmt.Errorf("a YAML file is a scenario or a config, and is never overwritten; give --%s a file of its own", file.flag)
		} else if file.path != toStdout {
			err = vacate(file.path)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("--%s %s: %w", file.flag, file.path, err))
		}
	}
	return errors.Join(problems...)
}

// prepareDespiteBadFlags calls prepare even when a flag is mistyped, and the
// command never runs. Parsing stopped at that flag, so it is done again, leniently.
func prepareDespiteBadFlags(cmd *cobra.Command, prepare func() error) {
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if errors.Is(err, pflag.ErrHelp) {
			return err
		}
		flags := cmd.Flags()
		flags.ParseErrorsAllowlist.UnknownFlags = true
		// err already says what is wrong with the flags.
		_ = flags.ParseAll(os.Args[1:], func(flag *pflag.Flag, value string) error {
			_ = flag.Value.Set(value)
			return nil
		})
		return errors.Join(err, prepare())
	})
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

func samePath(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB) && infoA.Mode().IsRegular()
	}
	absA, _ := filepath.Abs(a) // without a working directory, vacate reports the path
	absB, _ := filepath.Abs(b)
	return absA == absB
}

// vacate leaves nothing to read at path, and proves that it can be written.
func vacate(path string) error {
	// A device or a pipe holds nothing stale, and to open a pipe would wait for its reader.
	// A descriptor's file must stay, or what is written to it later would have no name.
	descriptor := strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/")
	if info, err := os.Stat(path); err == nil && !info.IsDir() && (!info.Mode().IsRegular() || descriptor) {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		defer os.Remove(filepath.Dir(path)) // a command that is refused should leave no empty folder
	}
	if err := writeFile(path, os.O_TRUNC, func(io.Writer) error { return nil }); err != nil {
		return err
	}
	_ = os.Remove(resolved(path)) // one that cannot go, such as a mounted file, is empty by now
	return nil
}

// resolved is the file that path leads to, so that a link to it survives.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// terminal is where people read: stdout, unless a file has taken it.
func (files outputFiles) terminal(cmd *cobra.Command) report.Terminal {
	out := cmd.OutOrStdout()
	if slices.ContainsFunc(files, func(file outputFile) bool { return file.path == toStdout || file.path == "/dev/stdout" }) {
		out = cmd.ErrOrStderr()
	}
	return report.Terminal{Out: out, Color: terminalWidth(out) > 0 && os.Getenv("NO_COLOR") == ""}
}

// write writes every file that it can.
func (files outputFiles) write() error {
	var problems []error
	for _, file := range files {
		if file.path == toStdout {
			problems = append(problems, file.render(os.Stdout))
		} else {
			problems = append(problems, writeFile(file.path, os.O_TRUNC, file.render))
		}
	}
	return errors.Join(problems...)
}

func writeFile(path string, mode int, render func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(render(file), file.Close())
}
