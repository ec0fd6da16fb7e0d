//go:build release

package release

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

// standsAlone runs the binary in an empty folder with an empty environment.
func standsAlone(t *testing.T, binary string) {
	assert.Equal(t, "deadzone v0.0.1", run(t, "", nil, binary, "version"))
	assert.Contains(t, run(t, t.TempDir(), nil, "env", "-i", binary, "run"), " passed, 0 failed, in ")
}

func TestRelease(t *testing.T) {
	repo, env := publish(t)

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		run(t, bin, append(env, "GOBIN="+bin), "go", "install", module+"/cmd/deadzone@v0.0.1")
		standsAlone(t, filepath.Join(bin, "deadzone"))
	})

	t.Run("archive", func(t *testing.T) {
		run(t, repo, env, "make", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
		name, dir := fmt.Sprintf("deadzone-v0.0.1-%s-%s", runtime.GOOS, runtime.GOARCH), t.TempDir()
		run(t, filepath.Join(repo, "dist"), nil, "shasum", "-a", "256", "-c", "SHA256SUMS")
		run(t, dir, nil, "tar", "-xzf", filepath.Join(repo, "dist", name+".tar.gz"))
		standsAlone(t, filepath.Join(dir, name, "deadzone"))
		assert.Regexp(t, "==== github.com/spf13/cobra\n +Apache License", run(t, filepath.Join(dir, name), nil, "cat", "THIRD_PARTY_LICENSES"))
	})

	t.Run("an outside module imports every public package", func(t *testing.T) {
		program := "package main\n"
		for name := range strings.FieldsSeq(run(t, repo, nil, "go", "list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...")) {
			if !strings.Contains(name, "/internal/") {
				program += fmt.Sprintf("import _ %q\n", name)
			}
		}
		require.Contains(t, program, module+"/reference/outbox")
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program+"func main() {}\n"), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module outside\ngo 1.26.0\nrequire "+module+" v0.0.1\n"), 0o600))
		run(t, dir, env, "go", "run", "-mod=mod", ".")
	})

	t.Run("the harness links no database and no browser", func(t *testing.T) {
		linked := run(t, repo, nil, "go", "list", "-deps", "./fakeserver", "./proxy", "./suites")
		assert.NotRegexp(t, "sqlite|pgx|playwright", linked)
	})

	t.Run("the action's script", func(t *testing.T) {
		var action struct {
			Runs struct{ Steps []struct{ Run string } }
		}
		text, err := os.ReadFile(filepath.Join(repo, "action.yml"))
		require.NoError(t, err)
		require.NoError(t, yaml.Unmarshal(text, &action))
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "my config.yaml"), []byte("client: {level: durable}"), 0o600))
		output := run(t, dir, append(env, "GITHUB_ACTION_PATH="+repo, "RUNNER_TEMP="+t.TempDir(),
			"CONFIG=my config.yaml", "SCENARIOS=clean\nlost-ack\n", "SHARD=", "SEED=7", "REPORTS=out"), "bash", "-eo", "pipefail", "-c", action.Runs.Steps[1].Run)
		assert.Contains(t, output, "2 passed, 0 failed")
		assert.FileExists(t, filepath.Join(dir, "out", "report.html"))
	})
}
