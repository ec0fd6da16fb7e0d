package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/deadzone/deadzone/internal/templates"
	"github.com/deadzone/deadzone/internal/testenv"
)

func TestInit(t *testing.T) { scripts(t, "testdata/init") }

func TestInitTemplatesPassUnedited(t *testing.T) {
	runTemplates(t, "lost-ack kill-in-flight token-expiry", "replay key-reuse restart-replay")
}

// runTemplates takes each template from an empty folder through the command
// that its workflow runs, with the scenarios given or else the whole catalog.
func runTemplates(t *testing.T, clientScenarios, serverScenarios string) {
	for _, kind := range templates.Kinds() {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, map[string]string{"node": "node", "python": "python3", "go": "go", "server": "python3"}[kind])
			dir := t.TempDir()
			deadzone := func(line string) string {
				cmd := exec.CommandContext(t.Context(), testenv.Deadzone(t), strings.Fields(line)[1:]...)
				cmd.Dir = dir
				output, err := cmd.CombinedOutput()
				require.NoError(t, err, "%s\n%s", line, output)
				return string(output)
			}
			deadzone("deadzone init " + kind)

			names, tested := clientScenarios, "client: starter outbox"
			if kind == "server" {
				names, tested = serverScenarios, "server: python3"
			}
			assert.Contains(t, deadzone(workflowCommand(t, dir)+" "+names), tested)
			assert.FileExists(t, filepath.Join(dir, "deadzone.html"))
		})
	}
}

func workflowCommand(t *testing.T, dir string) string {
	text, err := os.ReadFile(filepath.Join(dir, templates.Workflow))
	require.NoError(t, err)
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	require.NoError(t, yaml.Unmarshal(text, &workflow))
	for _, step := range workflow.Jobs["deadzone"].Steps {
		if strings.HasPrefix(step.Run, "deadzone run --config deadzone.yaml") {
			return step.Run
		}
	}
	require.Fail(t, "the workflow has no step that runs deadzone with its config named", "%s", text)
	return ""
}
