package browser_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/browser"
	"github.com/deadzone/deadzone/suites/config"
)

func withPage(client config.Client) (suites.Target, error) {
	return browser.WithPage(suites.Target{Config: config.Config{Client: client}}, browser.Options{})
}

func TestBadSettingsAreRefusedBeforeAnythingStarts(t *testing.T) {
	const page = "http://127.0.0.1:1"
	for want, client := range map[string]config.Client{
		"no such file":                         {Page: filepath.Join(t.TempDir(), "missing")},
		"has no index.html":                    {Page: t.TempDir()},
		"an http or https URL":                 {Page: "file:///index.html"},
		"client.browser.path names no browser": {Page: page, Browser: config.Browser{Path: "./missing"}},
		`engine is "edge"`:                     {Page: page, Browser: config.Browser{Engine: "edge"}},
		"which is no host name":                {Page: page, Browser: config.Browser{Hosts: []string{"a, MAP * b"}}},
		"skip_waits_ms must be more than 3000": {Page: page, Browser: config.Browser{SkipWaitsMS: 50}},
	} {
		_, err := withPage(client)
		assert.ErrorContains(t, err, want)
	}
}

func TestAClientThatIsNeverLaunchedStartsNothing(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("XDG_CACHE_HOME", temp)
	target, err := withPage(config.Client{Page: "http://ana:secret@127.0.0.1:1/"})
	require.NoError(t, err)
	assert.NotContains(t, target.Client.Traits().Name, "secret")
	require.NoError(t, target.Client.(io.Closer).Close())
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestSkippedWaitsShortenTheDeclaredTiming(t *testing.T) {
	target, err := withPage(config.Client{
		Page: "http://127.0.0.1:1", Browser: config.Browser{SkipWaitsMS: 60_000},
		Timing: config.ClientTiming{RetryMinMS: new(1000), RetryMaxMS: new(60_000), TimeoutMS: new(90_000), PollMS: 30_000},
	})
	require.NoError(t, err)
	assert.Equal(t, config.ClientTiming{RetryMinMS: new(1000), RetryMaxMS: new(3000), TimeoutMS: new(90_000), PollMS: 3000}, target.Config.Client.Timing)
}
