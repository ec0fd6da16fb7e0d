package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/internal/templates"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

func initCommand() *cobra.Command {
	kinds := strings.Join(templates.Kinds(), " | ")
	return &cobra.Command{
		Use:   "init " + kinds,
		Short: "Write a config, an adapter or server, and a CI workflow to start from",
		Long: `Write deadzone.yaml, a GitHub Actions workflow, and either an adapter with a
small correct client (node, python, go) or a small correct server (server).
They run as they stand, with no packages to install. If any of the files
exists, nothing is written.`,
		Example:   "  deadzone init node && deadzone run",
		ValidArgs: templates.Kinds(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("say what to start from: deadzone init " + kinds)
			}
			if !slices.Contains(templates.Kinds(), args[0]) {
				return strictyaml.Unknown("template", args[0], templates.Kinds())
			}
			files, err := templates.Render(args[0], installableVersion())
			if err != nil {
				return err
			}
			paths := slices.Sorted(maps.Keys(files))
			if err := createAll(paths, files); err != nil {
				return fmt.Errorf("nothing was written: %w", err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote:\n  %s\n\nNext: deadzone run\nThen put your own code in place of the starter's; the files say where.\n",
				strings.Join(paths, "\n  "))
			return err
		},
	}
}

var taggedVersion = regexp.MustCompile(`^v\d+\.\d+\.\d+$`)

// installableVersion pins a release, so that a new scenario cannot turn a user's gate red unasked.
func installableVersion() string {
	if v := version(); taggedVersion.MatchString(v) {
		return v
	}
	return "latest"
}

// createAll writes every file or none, and never over anything.
func createAll(paths []string, files map[string]string) error {
	taken := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
	if len(taken) > 0 {
		return fmt.Errorf("already there: %s; move that aside, or run init in an empty folder and copy what you need", strings.Join(taken, ", "))
	}
	for i, path := range paths {
		if err := createNew(path, files[path]); err != nil {
			for _, made := range paths[:i] {
				err = errors.Join(err, os.Remove(made))
			}
			return err
		}
	}
	return nil
}

func createNew(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
