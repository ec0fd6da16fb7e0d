package scenarios

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testinput"
)

func TestDefaults(t *testing.T) {
	s, err := Parse("some/where/my story.yml", []byte("steps: [write: a]"))
	require.NoError(t, err)
	assert.Equal(t, []any{"my story", Client, RetrySafe}, []any{s.Name, s.Subject, s.Level})
}

func TestPlanUnrollsRepeatsAndCounts(t *testing.T) {
	s, err := Parse("s.yaml", []byte(`
steps:
  - repeat:
      times: 2
      steps:
        - write: {name: r#-, count: 3, entity: e, entities: 2}
        - wait: {write: r#-3, until: applied}
`))
	require.NoError(t, err)
	plan, err := s.Plan()
	require.NoError(t, err)
	var got []string
	for _, step := range plan {
		if step.Write != nil {
			got = append(got, step.Write.Name+" to "+step.Write.Entity)
		} else {
			got = append(got, "wait "+step.Wait.Write)
		}
	}
	assert.Equal(t, []string{
		"r1-1 to e1", "r1-2 to e2", "r1-3 to e1", "wait r1-3",
		"r2-1 to e1", "r2-2 to e2", "r2-3 to e1", "wait r2-3",
	}, got)
}

func TestScenariosThatMakeNoSenseAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "s.yaml: the scenario makes no write",
		"format: 2\nsteps: [write: a]":       "upgrade deadzone",
		"steps:\n- write: a\n  kill: client": "s.yaml:2:3: one step does one thing, but this has write and kill",
		"steps:\n- write: a\n- write: a":     "s.yaml:3:3: there is already a write named a",
		"steps:\n- write: a\n- heel":         `s.yaml:3:3: unknown one-word step: "heel"; did you mean "heal"?`,
		"steps:\n- write: a\n- kill":         "the step kill needs a value",
		"steps:\n- write: a\n- run: rm -rf":  `unknown field of steps: "run"`,
		"steps:\n- write: a\n- send: b":      "send is a step for server scenarios",
		"steps:\n- write: w#":                "outside a repeat",
		"steps:\n- write: a\n- pause: 5":     `s.yaml:3:10: "5" is not a duration with a unit`,
		"steps:\n- write: a\n- thaw: client": "client is not frozen",
		"steps:\n- kill: client\n- write: a": "s.yaml:3:3: client is not running here",

		"steps:\n- write: first\n- fault: {write: frist, do: hold}":                  `s.yaml:3:3: unknown write: "frist"; did you mean "first"?`,
		"steps:\n- write: a\n- fault: {do: delay}":                                   "delay needs a duration",
		"steps:\n- write: a\n- fault: {do: hold, status: 500}":                       "hold takes no status",
		"steps:\n- write: a\n- toxic: {type: latenzy}":                               `3:17: unknown toxic type: "latenzy"; did you mean "latency"?`,
		"steps:\n- write: a\n- wait: {until: held}":                                  "waiting until held needs a write",
		"steps:\n- write: a\nexpect:\n  b: {applied: 1}":                             `s.yaml:4:6: unknown write: "b"`,
		"steps:\n- write: a\nexpect:\n  a:":                                          "nothing is expected of a",
		"steps:\n- write: {name: w, count: 2000000000}":                              "more than the limit of 100000 steps",
		"subject: server\nsteps:\n- send: a\n- send: {write: a, like: a}":            "this is a retry and cannot change it",
		"subject: server\nsteps:\n- send: a\n- send: {write: b, like: a, key_of: a}": "this is a retry of it",
		"subject: server\nstart: {offline: true}\nsteps: [send: a]":                  "not for a server scenario",
	} {
		_, err := Parse("s.yaml", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAToxicsNumbersMayBeQuoted(t *testing.T) {
	s, err := Parse("s.yaml", []byte(`steps: [toxic: {type: latency, attributes: {latency: "200"}}, write: a]`))
	require.NoError(t, err)
	assert.EqualValues(t, "200", s.Steps[0].Toxic.Named("slow").Attributes["latency"])
}

func TestSelect(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my [own] scenarios")
	for name, text := range map[string]string{
		"one.yaml": "steps: [write: a]", "deeper/two.YML": "steps: [write: a]",
		"deadzone.yaml": "client: {}", ".github/ci.yml": "on: push", "notes.txt": "",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	list, err := Select("lost-ack", dir, filepath.Join(dir, "one.yaml"), "lost-ack")
	require.NoError(t, err)
	var names []string
	for _, s := range list {
		names = append(names, s.Name)
	}
	assert.Equal(t, []string{"lost-ack", "two", "one"}, names)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "three.yaml"), []byte("name: one\nsteps: [write: a]"), 0o600))
	_, err = Select(dir)
	assert.ErrorContains(t, err, "the name one is already taken")
	_, err = Select(t.TempDir())
	assert.ErrorContains(t, err, "holds no .yaml")
}

// An error lies within the file, and a scenario that is accepted can be saved and read again.
func FuzzParse(f *testing.F) {
	for _, file := range catalogFiles() {
		text, err := Files.ReadFile(file)
		require.NoError(f, err)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := Parse("s.yaml", text)
		if err != nil {
			testinput.RequirePlaced(t, err, "s.yaml", string(text))
			return
		}
		saved, err := Parse("s.yaml", s.Marshal())
		require.NoError(t, err, "%s", s.Marshal())
		require.Equal(t, string(s.Marshal()), string(saved.Marshal()))
	})
}
