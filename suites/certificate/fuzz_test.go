package certificate

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testinput"
	"github.com/deadzone/deadzone/suites/config"
)

// No credential survives in the recorded config, whatever it holds and however
// the file is laid out, and other text comes back as it went in.
func FuzzPublicConfig(f *testing.F) {
	f.Add("", "plain")
	f.Add("' \"\n#: ", " two\n\tlines \n")
	f.Add("\\", "007")
	f.Fuzz(func(t *testing.T, rest, about string) {
		const mark = "Zq8w7e6r5t"
		if strings.Contains(about, mark) {
			return
		}
		secret, _ := json.Marshal(mark + rest + mark)
		why, _ := json.Marshal(about)
		for _, layout := range []string{
			"// ¤\n" + `{"known_failures": {"clean": {"once": §}}, "server": {"command": ¤, "effects": {"get": "/"}, "timing": {"lock_ms": 5}, "users": [{"X-Who": ¤}]}}`,
			"# ¤\nknown_failures: {clean: {once: §}}\nserver:\n  stand_in: {headers: &h {X-Api-Key: &s ¤}, body: *s}\n  users: {<<: *h, X-Who: *s}\n",
		} {
			cfg, err := config.Load(testinput.File(t, "deadzone.yaml", strings.NewReplacer("¤", string(secret), "§", string(why)).Replace(layout)))
			if err != nil {
				continue
			}
			public, err := PublicConfig(cfg)
			require.NoError(t, err)
			require.NotContains(t, public, mark)
			read := load(t, public)
			require.Equal(t, cfg.Server.Timing, read.Server.Timing)
			if got := read.KnownFailures["clean"]["once"]; !strings.Contains(got, "[redacted]") {
				require.Equal(t, cfg.KnownFailures["clean"]["once"], got)
			}
		}
	})
}
