//go:build examples || soak

package examples_test

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/explore"
	"github.com/deadzone/deadzone/suites/report"
)

// example is one folder, as its expected.yaml describes it. README.md explains the fields.
type example struct {
	Software string             `yaml:"software"`
	About    string             `yaml:"about"`
	Needs    []string           `yaml:"needs"`
	Debian   []string           `yaml:"debian"`
	Install  string             `yaml:"install"`
	Run      []string           `yaml:"run"`
	Soak     []string           `yaml:"soak"`
	Failures map[string]failure `yaml:"failures"`
	Explore  exploration        `yaml:"explore"`

	dir           string
	subject       scenarios.Subject
	exploredLevel scenarios.Level
	results       []report.Result // nil until it has run
}

type failure struct {
	Rule      scenarios.Rule `yaml:"rule"`
	Cause     string         `yaml:"cause"`
	Design    bool           `yaml:"design"`
	Sometimes bool           `yaml:"sometimes"`
	Found     bool           `yaml:"found"`
}

// exploration is a search that must find nothing, since it goes without the trouble behind each known failure.
type exploration struct {
	Config  string   `yaml:"config"`
	Runs    int      `yaml:"runs"`
	Without []string `yaml:"without"`
}

func (x exploration) Validate() error {
	if x.Runs < 1 {
		return errors.New("explore needs its number of runs")
	}
	return explore.CheckTroubles(x.Without)
}

func (x exploration) arguments() []string {
	args := []string{"explore", "--seed", "1", "--runs", strconv.Itoa(x.Runs)}
	if x.Config != "" {
		args = append(args, "--config", x.Config)
	}
	if len(x.Without) > 0 {
		args = append(args, "--without", strings.Join(x.Without, ","))
	}
	return args
}

func (f failure) Validate() error {
	if f.Rule == "" || f.Cause == "" {
		return errors.New("a failure needs its rule and its cause")
	}
	return nil
}

func loadExamples(t *testing.T) []*example {
	configs, err := filepath.Glob("*/deadzone.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, configs)
	var all []*example
	for _, file := range configs {
		e := &example{dir: filepath.Dir(file)}
		require.NoError(t, strictyaml.DecodeFile(filepath.Join(e.dir, "expected.yaml"), e))
		cfg, err := config.Load(filepath.Join(e.dir, cmp.Or(e.Explore.Config, "deadzone.yaml")))
		require.NoError(t, err)
		e.subject, e.exploredLevel = scenarios.Server, cmp.Or(cfg.Server.Level, scenarios.Complete)
		if cfg.Client.Own() {
			e.subject, e.exploredLevel = scenarios.Client, cmp.Or(cfg.Client.Level, scenarios.Complete)
		}
		all = append(all, e)
	}
	return all
}

// arguments are the catalog's scenarios that words name, and then its own scenario files.
func (e *example) arguments(t *testing.T, words []string) []string {
	var args []string
	for _, word := range words {
		require.Contains(t, append(scenarios.Names(), scenarios.Level("").Choices()...), word, "run takes levels and scenarios")
	}
	for _, s := range scenarios.Catalog(e.subject) {
		if len(words) == 0 || slices.Contains(words, s.Name) || slices.Contains(words, string(s.Level)) {
			args = append(args, s.Name)
		}
	}
	for _, pattern := range []string{"*.yaml", "scenarios/*.yaml"} {
		files, err := fs.Glob(os.DirFS(e.dir), pattern)
		require.NoError(t, err)
		args = append(args, slices.DeleteFunc(files, func(file string) bool {
			return file == "expected.yaml" || strings.HasPrefix(file, "deadzone.")
		})...)
	}
	return args
}
