package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A report that is accepted can be merged and written in every format, and keeps its exit status through JSON.
func FuzzRead(f *testing.F) {
	f.Add(`{"format":1,"shards":[{"index":1,"of":2}],"missing_shards":[2],"setup_errors":[{"subject":"client","logs":[{"of":"client","lines":["l"]}]}],"results":[]}`)
	f.Add(`{"format":1,"seeds":[1,2],"results":[{"scenario":"a","subject":"client","level":"durable","verdict":"fail","mended":["order"],` +
		`"violations":[{"rule":"once","message":"m","known":true,"follows":"order"}],"timeline":[{"at_ms":1,"lane":"client"},{"at_ms":9,"lane":"wire"}]}]}`)
	_, stored := storedReport(f)
	f.Add(strings.Join(strings.Fields(stored), " "))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Read(strings.NewReader(text))
		if err != nil {
			require.NotContains(t, err.Error(), "\x1b")
			return
		}
		written := render(t, JSON, r)
		again, err := Read(strings.NewReader(written))
		require.NoError(t, err)
		require.Equal(t, r.ExitStatus(), again.ExitStatus())
		require.Equal(t, written, render(t, JSON, again))
		if merged, err := Merge(File{"run.json", r}); err == nil {
			require.Equal(t, r.Tally(), merged.Tally())
			for name, format := range formats {
				require.NotContains(t, render(t, format, merged), "\x1b", name)
			}
		}
	})
}
