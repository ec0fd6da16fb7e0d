package scenarios

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

func requireRoundTrip(t *testing.T, s *Scenario) {
	t.Helper()
	read, err := Parse("saved.yaml", s.Marshal())
	require.NoError(t, err, "%s", s.Marshal())
	require.Empty(t, cmp.Diff(s, read, cmpopts.IgnoreTypes(strictyaml.Position{})), "%s", s.Marshal())
}

func TestMarshalKeepsEveryCatalogScenario(t *testing.T) {
	for _, s := range Catalog() {
		requireRoundTrip(t, s)
	}
}

func TestMarshalWritesAsAPersonWould(t *testing.T) {
	const text = `name: story
about: The reply is lost, and then the app.
subject: client
level: durable
start: {offline: true}
steps:
  - fault: {write: a, times: always, status: 429, headers: {Retry-After: "1"}}
  - write: a
  - wait: blocked
  - repeat:
      times: 2
      steps:
        - write: {name: w#, set: {crates: 14}, after: [a]}
        - pause: 300us
  - clock: 0s
  - expire-tokens
expect:
  a: {applied: 0}
`
	s, err := Parse("story.yaml", []byte(text))
	require.NoError(t, err)
	assert.Equal(t, text, string(s.Marshal()))
}

func TestMarshalKeepsAwkwardText(t *testing.T) {
	for _, text := range []string{
		"null", "True", "no", "~", "007", "1e3", "a: b", "a, b", "{a}", "[a]", "- a", "a #b", "*a", "&a", "!a", "|", "'", `"`, `\n`,
		"two\nlines", "tab\there", "é😀", "\x00\x1b", "a\u2028b", "a  b", "%a", "@a", "---",
	} {
		fault := fakeserver.Status(500)
		fault.Body = text
		requireRoundTrip(t, &Scenario{Name: "awkward", About: text, Subject: Client, Level: RetrySafe, Steps: []Step{
			{Fault: &fault}, {Write: &Write{Name: "a", Entity: text, Set: map[string]any{text: text}}},
		}})
	}
}
