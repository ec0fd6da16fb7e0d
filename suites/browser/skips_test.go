//go:build browser

package browser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

func TestAPageWhoseClockRunsAheadIsNotBlamedForADate(t *testing.T) {
	t.Parallel()
	page := folder(t, `
		const [pending, sleep] = [new Set(), (ms) => new Promise((resolve) => setTimeout(resolve, ms))];
		let api;
		async function send({ write, entity, type, payload }) {
			const headers = { Authorization: "Bearer " + api.token, "Idempotency-Key": crypto.randomUUID(), "Content-Type": "application/json" };
			for (;;) {
				const reply = await fetch(api.url + "/v1/mutations", { method: "POST", headers, body: JSON.stringify({ entity, type, payload }) });
				if (reply.ok) return pending.delete(write);
				await sleep(reply.status === 429 ? Date.parse(reply.headers.get("Retry-After")) - Date.now() : 6e4);
			}
		}
		window.deadzone = { start(request) { api = request }, write(request) { pending.add(request.write); send(request) }, status: () => ({ pending }) };`)
	scenario, err := scenarios.Parse("late-date.yaml", []byte(`
name: late-date
about: A date comes after a long backoff.
subject: client
level: retry-safe
steps:
  - fault: {write: a, status: 503}
  - fault: {write: a, status: 429, retry_at: 1s}
  - write: a
`))
	require.NoError(t, err)
	target, err := withPage(config.Client{Page: page, Browser: config.Browser{SkipWaitsMS: 60_000, Artifacts: "none"}})
	require.NoError(t, err)
	target.Config.Client.Timing.PollMS = config.SkippedWaitMS
	suite := suites.Open(t.Context(), refends.WithServer(target, ""), []*scenarios.Scenario{scenario}, suites.Options{})
	defer suite.Close()
	result := suite.Run(t.Context(), scenario, 1)
	assert.Equal(t, report.Pass, result.Verdict, "%s %+v", result.Reason, result.Violations)
	assert.Equal(t, []scenarios.Rule{scenarios.Paced}, result.Unobserved)
}
