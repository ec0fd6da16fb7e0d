package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/certificate"
	"github.com/deadzone/deadzone/suites/report"
)

const fewestSeeds, mostSeeds = 2, 100

// The reference can also be named as if it were the user's own. Its outboxes
// then give a name that begins so, and its server has this command.
const referenceName = "deadzone reference "

var servesReference = regexp.MustCompile(`\bdeadzone["']? +serve\b`)

var errOnlyReference = errors.New("this would certify deadzone's own reference: name your client with --client, or your client or server in deadzone.yaml; " +
	"if the reference is what you mean, pass --reference")

type certifyFlags struct {
	targetFlags
	seeds                  int
	reference              bool
	out, json, html, badge string
}

func certifyCommand() *cobra.Command {
	var f certifyFlags
	cmd := &cobra.Command{
		Use:   "certify",
		Short: "Run the whole catalog over several seeds, and write a certificate",
		Long: `Run the whole catalog over several seeds, with known_failures ignored, and award
the highest level at which no scenario failed, went unjudged or was skipped.
Write the certificate as JSON, as a page and as a badge.

Exit status: 1 if a scenario failed; 2 if one could not be judged, or a skip
kept away the level that the config claims, or any level at all; otherwise 0.`,
		Example: `  deadzone certify
  deadzone certify --client 'node adapter.js' --out certificate`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.seeds, "seeds", 3, "how many seeds to run, counting up from --seed")
	flags.BoolVar(&f.reference, "reference", false, "allow deadzone's own reference to be what is certified")
	flags.StringVar(&f.out, "out", "deadzone-certificate", "write the files to `DIR`")
	flags.StringVar(&f.json, "json", "", "write the certificate as JSON to `FILE` (default DIR/certificate.json)")
	flags.StringVar(&f.html, "html", "", "write the certificate as a page to `FILE` (default DIR/certificate.html)")
	flags.StringVar(&f.badge, "badge", "", "write the badge to `FILE` (default DIR/badge.svg)")
	prepareDespiteBadFlags(cmd, func() error { return f.files(nil, nil).prepare(cmd, nil) })
	return cmd
}

func (f *certifyFlags) files(c *certificate.Certificate, evidence *report.Report) outputFiles {
	return outputFiles{
		{"json", cmp.Or(f.json, filepath.Join(f.out, "certificate.json")), rendering(certificate.JSON, c)},
		{"html", cmp.Or(f.html, filepath.Join(f.out, "certificate.html")), rendering(certificate.HTML, c)},
		{"badge", cmp.Or(f.badge, filepath.Join(f.out, "badge.svg")), rendering(certificate.Badge, c)},
		{"out", filepath.Join(f.out, "report.html"), rendering(report.HTML, evidence)},
	}
}

func (f *certifyFlags) run(cmd *cobra.Command, _ []string) error {
	if err := f.files(nil, nil).prepare(cmd, nil); err != nil {
		return err
	}
	if f.seeds < fewestSeeds || f.seeds > mostSeeds || f.seed > math.MaxInt64-mostSeeds {
		return fmt.Errorf("--seeds must be from %d to %d, with room for them after --seed", fewestSeeds, mostSeeds)
	}
	target, err := f.load(cmd)
	if err != nil {
		return err
	}
	// A config that cannot be recorded is better found before the runs.
	if _, err := certificate.PublicConfig(target.Config); err != nil {
		return err
	}
	target.Config.KnownFailures = nil
	terminal := f.files(nil, nil).terminal(cmd)
	runs, err := f.runSeeds(cmd, target, terminal)
	if err != nil {
		return err
	}
	evidence := certificate.Evidence(runs)
	if len(evidence.SetUpErrors) > 0 {
		terminal.SetUpErrors(evidence)
		return errors.New("nothing was certified")
	}
	c, err := certificate.Issue(runs, target.Config, f.reproduce())
	if err != nil {
		return err
	}

	files := f.files(c, evidence)
	err = files.write()
	terminal.Finish(evidence)
	if err := errors.Join(err, tellGitHub(terminal.Out, evidence)); err != nil {
		return err
	}
	fmt.Fprintf(terminal.Out, "\n%s\n", c.Summary())
	for _, file := range files {
		fmt.Fprintln(terminal.Out, "Wrote", report.Printable(file.path))
	}
	return exitStatus(c.ExitStatus())
}

func (f *certifyFlags) runSeeds(cmd *cobra.Command, target suites.Target, terminal report.Terminal) ([]*report.Report, error) {
	cfg := target.Config
	if !f.reference && (!cfg.Client.Own() && !cfg.Server.Own() || servesReference.MatchString(cfg.Server.Command)) {
		return nil, errOnlyReference
	}
	list := scenarios.Catalog(subjects(cfg)...)
	progress := startProgress(terminal)
	defer progress.stop()
	suite := suites.Open(cmd.Context(), target, list, suites.Options{Parallel: f.parallel, Again: f.again, Done: progress.done})
	defer suite.Close()
	heading := suite.Report(f.seed, nil)
	if !f.reference && cfg.Client.Own() && strings.HasPrefix(heading.Client, referenceName) {
		return nil, errOnlyReference
	}

	var runs []*report.Report
	for i := range int64(f.seeds) {
		progress.expect(list, func(r report.Result) bool { return r.Fails() || r.Unjudged() })
		r, err := suite.RunAll(cmd.Context(), list, f.seed+i)
		if err != nil {
			return nil, errInterrupted
		}
		r.Version = version()
		if runs = append(runs, r); len(r.SetUpErrors) > 0 {
			break
		}
		progress.say(fmt.Sprintf("Run %d of %d: %s", i+1, f.seeds, r.Summary()))
	}
	return runs, nil
}

// reproduce is the command that makes the same runs again.
func (f *certifyFlags) reproduce() string {
	line := fmt.Sprintf("deadzone certify --seed %d --seeds %d", f.seed, f.seeds) + f.sameTarget()
	if f.reference {
		line += " --reference"
	}
	return line
}
