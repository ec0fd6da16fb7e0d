package refends

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/report"
)

// passes checks that the reference pair passes the whole catalog, with nothing
// skipped or unobserved. It returns how many scenarios had to be run again.
func passes(t *testing.T, seed int64, parallel int) (reruns int) {
	t.Helper()
	binary, catalog := testenv.Deadzone(t), scenarios.Catalog()
	suite := suites.Open(t.Context(), WithServer(suites.Target{Client: Client(binary)}, binary), catalog, suites.Options{Parallel: parallel})
	defer suite.Close()
	r, err := suite.RunAll(t.Context(), catalog, seed)
	require.NoError(t, err)
	var story strings.Builder
	report.Terminal{Out: &story}.Finish(r)
	assert.Equal(t, report.Tally{Passed: len(catalog)}, r.Tally(), story.String())
	for _, result := range r.Results {
		assert.Empty(t, result.Unobserved, result.Scenario)
		reruns += len(result.Notes)
	}
	return reruns
}

func TestTheReferencePassesTheCatalog(t *testing.T) { passes(t, 1, suites.DefaultParallel) }
