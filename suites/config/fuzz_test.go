package config

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testinput"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

func manualsConfigs(t testing.TB) (configs []string) {
	manual, err := os.ReadFile("../../docs/config.md")
	require.NoError(t, err)
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1) {
		configs = append(configs, string(block[1]))
	}
	require.NotEmpty(t, configs)
	return configs
}

// An error lies within the file. In a config that is accepted, every request
// carries its tracer, and asks for no value that a run would leave blank.
func FuzzDecode(f *testing.F) {
	for _, text := range manualsConfigs(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var c Config
		if err := strictyaml.Decode("deadzone.yaml", []byte(text), &c); err != nil {
			testinput.RequirePlaced(t, err, "deadzone.yaml", text)
			return
		}
		const tracer = "dzk3v9q0x7m2b8c4n6p1rt"
		values := map[string]string{"tracer": tracer, "payload": tracer, "entity": "e", "key": "k", "version": "1"}
		value := func(name string) string {
			require.Contains(t, values, name)
			return values[name]
		}
		for _, route := range []scenarios.Route{"", scenarios.SecondRoute, scenarios.NaturalRoute, scenarios.VersionedRoute} {
			if r := c.Server.Route(route); r != nil {
				require.Contains(t, Fill(r.Path, value)+Fill(r.Body, value), tracer)
				require.True(t, strings.HasPrefix(r.Path, "/"))
				for _, header := range r.Headers {
					Fill(header, value)
				}
			}
		}
	})
}
