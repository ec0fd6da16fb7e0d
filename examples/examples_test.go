//go:build examples || soak

package examples_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/suites/report"
)

const matrixFile = "../docs/matrix.md"

var update = flag.Bool("update", false, "rewrite "+matrixFile+" from this run")

func TestExamples(t *testing.T) {
	binary := testenv.Deadzone(t)
	all := loadExamples(t)
	t.Cleanup(func() { checkMatrix(t, all) })
	for _, e := range all {
		t.Run(e.dir, func(t *testing.T) {
			t.Parallel()
			e.install(t)
			output := e.run(t, binary)
			if e.compare(t); t.Failed() {
				t.Logf("deadzone printed:\n%s", output)
			}
		})
	}
}

// A scenario of an example's own could be one that nothing can pass.
func TestTheReferencePassesTheExamplesScenarios(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("*/scenarios/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			mustRun(t, ".", testenv.Deadzone(t), "run", file)
		})
	}
}

func TestAdaptersAreUnder50Lines(t *testing.T) {
	adapters, err := filepath.Glob("*/adapter.*")
	require.NoError(t, err)
	require.NotEmpty(t, adapters)
	for _, file := range adapters {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Less(t, bytes.Count(text, []byte("\n")), 50, file)
	}
}

func mustRun(t *testing.T, dir, name string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", cmd, output)
}

func (e *example) install(t *testing.T) {
	for _, program := range e.Needs {
		testenv.Program(t, program)
	}
	for _, name := range e.Debian {
		if status, _ := exec.Command("dpkg-query", "--show", "--showformat=${db:Status-Status}", name).Output(); string(status) != "installed" {
			testenv.Missing(t, "the Debian package "+name)
		}
	}
	if e.Install != "" {
		mustRun(t, e.dir, "sh", "-c", e.Install)
	}
}

func (e *example) deadzone(t *testing.T, binary string, args []string) ([]byte, error) {
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Dir = e.dir
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd.CombinedOutput()
}

func (e *example) run(t *testing.T, binary string) (output []byte) {
	file := filepath.Join(t.TempDir(), "report.json")
	output, runErr := e.deadzone(t, binary, append([]string{"run", "--json", file}, e.arguments(t, e.Run)...))
	text, err := os.ReadFile(file)
	require.NoError(t, err, "deadzone wrote no report (%v):\n%s", runErr, output)
	var r report.Report
	require.NoError(t, json.Unmarshal(text, &r))
	e.results = r.Results
	return output
}

// compare leaves skips to the matrix, which lists each of them.
func (e *example) compare(t *testing.T) {
	for _, result := range e.results {
		want, fails := e.Failures[result.Scenario]
		switch {
		case !fails:
			assert.Contains(t, []report.Verdict{report.Pass, report.Skip}, result.Verdict, "%s has no cause in expected.yaml", result.Scenario)
		case !want.Sometimes || result.Verdict != report.Pass:
			broke := slices.ContainsFunc(result.Violations, func(v report.Violation) bool { return v.Rule == want.Rule })
			assert.True(t, broke, "%s should fail under %s, and its verdict is %s", result.Scenario, want.Rule, result.Verdict)
		}
	}
	soaked := e.arguments(t, e.Soak)
	for name := range e.Failures {
		assert.True(t, e.result(name) != nil || len(e.Soak) > 0 && slices.Contains(soaked, name), "expected.yaml lists %s, which is not among the scenarios that it runs", name)
	}
}

func (e *example) result(scenario string) *report.Result {
	if i := slices.IndexFunc(e.results, func(r report.Result) bool { return r.Scenario == scenario }); i >= 0 {
		return &e.results[i]
	}
	return nil
}

func checkMatrix(t *testing.T, all []*example) {
	if t.Failed() || slices.ContainsFunc(all, func(e *example) bool { return e.results == nil }) {
		assert.False(t, *update, "the matrix is written only when every example has run and met its expectations")
		return
	}
	page := matrix(all)
	if *update {
		require.NoError(t, os.WriteFile(matrixFile, []byte(page), 0o666))
	}
	current, err := os.ReadFile(matrixFile)
	require.NoError(t, err)
	assert.Equal(t, page, string(current), "docs/matrix.md is stale: go test -tags examples ./examples -update")
}
