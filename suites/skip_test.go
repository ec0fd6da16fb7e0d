package suites

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
)

func TestCopiedCredentialsAreNoSecondUserOrToken(t *testing.T) {
	ana, other := config.Headers{"Authorization": "Bearer ana"}, config.Headers{"Authorization": "Bearer other"}
	skip := func(second config.Headers, step scenarios.Step) string {
		server := config.Server{Write: &config.Request{}, Users: []config.Headers{ana, second}, Rotated: second}
		suite := &Suite{target: Target{Config: config.Config{Server: server}, Server: CommandServer(Command{})}}
		return needs{Suite: suite}.step(step)
	}
	for _, step := range []scenarios.Step{
		{Send: &scenarios.Send{Write: "a", As: scenarios.Ben}},
		{Send: &scenarios.Send{Write: "a", As: scenarios.Rotated}},
		{SignIn: scenarios.Ben},
	} {
		assert.Empty(t, skip(other, step))
		assert.Contains(t, skip(ana, step), "it needs")
	}
}
