package config

import (
	"fmt"
	"regexp"
	"slices"
)

// SkippedWaitMS is how long a skipped wait still takes. It outlasts every Retry-After in the catalog.
const SkippedWaitMS = 3000

// Browser is the browser that a page runs in.
type Browser struct {
	Engine      string   `yaml:"engine" doc:"chromium, firefox or webkit. The default is chromium."`
	Path        string   `yaml:"path" doc:"The browser's executable. The default is DEADZONE_BROWSER, then Chromium on PATH, then Playwright's own."`
	Hosts       []string `yaml:"hosts" doc:"Hosts that Chromium may reach, besides loopback and the page's own."`
	SkipWaitsMS int      `yaml:"skip_waits_ms" doc:"A timer of up to this long fires after 3 s at most, and the page's clock skips the rest."`
	Artifacts   string   `yaml:"artifacts" doc:"Folder for a failure's screenshot and trace, or the word none. The default is deadzone-artifacts."`
}

var hostPattern = regexp.MustCompile(`^(\*\.)?[\w.:-]+$`)

// Validate reports a setting that could have no effect.
func (b Browser) Validate() error {
	if !slices.Contains([]string{"", "chromium", "firefox", "webkit"}, b.Engine) {
		return fmt.Errorf("engine is %q; it can be chromium, firefox or webkit", b.Engine)
	}
	for _, host := range b.Hosts {
		if !hostPattern.MatchString(host) {
			return fmt.Errorf("hosts lists %q, which is no host name; write it as cdn.example.com or *.example.com", host)
		}
	}
	if b.SkipWaitsMS != 0 && b.SkipWaitsMS <= SkippedWaitMS {
		return fmt.Errorf("skip_waits_ms must be more than %d, which is what a skipped wait takes", SkippedWaitMS)
	}
	return nil
}

// Shorten returns the timing that a page shows once its long waits are skipped.
func (b Browser) Shorten(t ClientTiming) ClientTiming {
	shorten := func(ms int) int {
		if ms <= b.SkipWaitsMS {
			return min(ms, SkippedWaitMS)
		}
		return ms
	}
	for _, ms := range []**int{&t.RetryMinMS, &t.RetryMaxMS, &t.TimeoutMS} {
		if *ms != nil {
			*ms = new(shorten(**ms))
		}
	}
	t.PollMS = shorten(t.PollMS)
	return t
}
