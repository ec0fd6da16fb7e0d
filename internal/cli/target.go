package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/browser"
	"github.com/deadzone/deadzone/suites/config"
)

const defaultConfig = "deadzone.yaml"

// targetFlags say what to test and how, for every command that runs scenarios.
type targetFlags struct {
	config, client, page string
	headed, untraced     bool
	seed                 int64
	parallel             int
}

func (f *targetFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.config, "config", "", "config `FILE` (default ./"+defaultConfig+", if there is one)")
	flags.StringVar(&f.client, "client", "", "shell `COMMAND` that starts the client's adapter; short for client.command")
	flags.StringVar(&f.page, "page", "", "`FOLDER` or URL that holds a browser adapter; short for client.page")
	flags.BoolVar(&f.headed, "headed", false, "show the browser that a page runs in")
	cmd.MarkFlagsMutuallyExclusive("client", "page")
	flags.Int64Var(&f.seed, "seed", 0, "seed for the faults (default: a random one, which the report gives)")
	flags.IntVar(&f.parallel, "parallel", 0, fmt.Sprintf("how many scenarios run at once (default %d; for a page, a few for each core)", suites.DefaultParallel))
}

// load reads the config and puts the two ends together.
func (f *targetFlags) load(cmd *cobra.Command) (suites.Target, error) {
	// An unset shell variable must not turn a test of the user's code into one of the reference.
	for name, value := range map[string]string{"client": f.client, "page": f.page, "config": f.config} {
		if cmd.Flags().Changed(name) && strings.TrimSpace(value) == "" {
			return suites.Target{}, fmt.Errorf("--%s is empty", name)
		}
	}
	if cmd.Flags().Changed("parallel") && f.parallel < 1 {
		return suites.Target{}, errors.New("--parallel must be at least 1")
	}
	if !cmd.Flags().Changed("seed") {
		f.seed = rand.Int64N(1_000_000)
	}
	cfg, err := f.loadConfig()
	if err != nil {
		return suites.Target{}, err
	}
	binary, err := os.Executable()
	if err != nil {
		return suites.Target{}, err
	}
	target, err := f.withClient(suites.Target{Config: cfg}, binary)
	if err != nil {
		return target, err
	}
	if f.headed && !target.Client.Traits().Browser {
		return target, errors.New("--headed shows a browser, so it needs --page or client.page")
	}
	return refends.Complete(target, binary), nil
}

func (f *targetFlags) withClient(target suites.Target, binary string) (_ suites.Target, err error) {
	cfg, client := &target.Config, &target.Config.Client
	switch {
	case f.client != "":
		client.Command, client.Page = f.client, ""
	case f.page != "":
		client.Command, client.Page = "", f.page
		// A path that is typed starts from where the user stands, not from the config's folder.
		if cfg.Dir() != "." && !strings.Contains(f.page, "://") {
			client.Page, err = filepath.Abs(f.page)
		}
	case client.Page == "" && !reflect.ValueOf(client.Browser).IsZero():
		err = cfg.At.Errorf("client.browser has settings for a page, but there is neither client.page nor --page")
	}
	switch {
	case err != nil:
	case client.Page != "":
		if f.untraced {
			client.Browser.Artifacts = "none"
		}
		return browser.WithPage(target, browser.Options{Headed: f.headed})
	case client.Command != "":
		target.Client = suites.CommandClient(suites.Shell(client.Command, cfg.Dir()))
	default:
		target.Client = refends.Client(binary)
	}
	return target, err
}

func (f *targetFlags) loadConfig() (config.Config, error) {
	file := f.config
	if file == "" {
		if _, err := os.Stat(defaultConfig); errors.Is(err, fs.ErrNotExist) {
			if _, err := os.Stat("deadzone.yml"); err == nil {
				return config.Config{}, errors.New("the config is named deadzone.yaml: rename deadzone.yml, or pass --config deadzone.yml")
			}
			return config.Config{}, nil
		}
		file = defaultConfig
	}
	cfg, err := config.Load(file)
	if err != nil {
		return cfg, err
	}
	// Settings that describe a server which is not there would be ignored.
	described := cfg.Server
	described.Level, described.StandIn, described.At = "", nil, strictyaml.Position{}
	if !cfg.Server.Own() && !reflect.ValueOf(described).IsZero() {
		return cfg, cfg.Server.At.Errorf("server has settings for a server of your own, but neither command nor url")
	}
	return cfg, nil
}

// subjects are the ends that the config puts under test; both if it names neither.
func subjects(cfg config.Config) []scenarios.Subject {
	return scenarios.Subjects(cfg.Client.Own() || cfg.Server.StandIn != nil, cfg.Server.Own())
}

// checkKnownFailures catches a misspelt name. One that is near no scenario's
// may belong to a file that is not part of this run.
func checkKnownFailures(cfg config.Config, selected []*scenarios.Scenario) error {
	names := scenarios.Names()
	for _, s := range selected {
		names = append(names, s.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.KnownFailures)) {
		if _, near := strictyaml.Nearest(name, scenarios.Names()); near && !slices.Contains(names, name) {
			return cfg.At.Errorf("known_failures: %w", strictyaml.Unknown("scenario", name, names))
		}
	}
	return nil
}

// again is the command that repeats one scenario.
func (f *targetFlags) again(s *scenarios.Scenario, seed int64) string {
	return fmt.Sprintf("deadzone run %s --seed %d", shellWord(s.Source()), seed) + f.sameTarget()
}

// sameTarget is the flags that give another command the same two ends.
func (f *targetFlags) sameTarget() (line string) {
	if f.config != "" {
		line += " --config " + shellWord(f.config)
	}
	if f.client != "" {
		line += " --client " + shellWord(f.client)
	}
	if f.page != "" {
		line += " --page " + shellWord(f.page)
	}
	return line
}

var plainWord = regexp.MustCompile(`^[\w./:=@%+,-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
