package report

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/scenarios"
)

// threeShards were run without a seed. The last is empty, so it never heard the client's name.
func threeShards() []File {
	var files []File
	for i, r := range []*Report{run(result("b", Pass)), run(result("a", Pass)), run()} {
		r.Seed, r.DurationMS = int64(10+i), int64(100*(i+1))
		r.Shards = []Shard{{Index: i + 1, Of: 3, Seed: r.Seed, Scenarios: 2, Selection: "ab", Target: "acme", OthersRun: true}}
		files = append(files, File{fmt.Sprintf("%d.json", i+1), r})
	}
	files[2].Client = "node adapter.js"
	return files
}

func TestMergeIsTheSameInAnyOrderOrGrouping(t *testing.T) {
	s := threeShards()
	merged, err := Merge(s[2], s[0], s[1])
	require.NoError(t, err)
	assert.Equal(t, "acme-sync", merged.Client)
	assert.Equal(t, "2 passed, 0 failed, in 0.3 s with seeds 10, 11, 12, over 3 shards", merged.Summary())
	assert.Equal(t, 0, merged.ExitStatus())

	part, err := Merge(s[1], s[2])
	require.NoError(t, err)
	regrouped, err := Merge(s[0], File{"part.json", part})
	require.NoError(t, err)
	assert.Equal(t, merged, regrouped)
}

func TestAMissingShardShowsInEveryFormat(t *testing.T) {
	s := threeShards()
	merged, err := Merge(s[0], s[1])
	require.NoError(t, err)
	assert.Equal(t, 2, merged.ExitStatus())
	for name, format := range formats {
		assert.Regexp(t, `Shard 3/3 is missing|"missing_shards"`, render(t, format, merged), name)
	}

	s[0].Results[0] = result("b", Fail, scenarios.Once)
	merged, err = Merge(s[0])
	require.NoError(t, err)
	assert.Equal(t, []int{2, 3}, merged.MissingShards)
	assert.Equal(t, 1, merged.ExitStatus(), "a failure outranks a missing shard")
}

func TestMergeRefuses(t *testing.T) {
	for want, spoil := range map[string]func(second *Report){
		"shard 1/3 is given twice, in 1.json and 2.json": func(r *Report) { r.Shards[0].Index = 1 },
		"split in 3 and the other in 4":                  func(r *Report) { r.Shards[0].Of = 4 },
		"deadzone v1.0.0 and v1.1.0":                     func(r *Report) { r.Version = "v1.1.0" },
		"different scenarios":                            func(r *Report) { r.Shards[0].Selection = "ac" },
		"different client, server or config":             func(r *Report) { r.Shards[0].Target = "other" },
		"tested acme-sync and acme-sync 2":               func(r *Report) { r.Client = "acme-sync 2" },
		"seeds are 10 and 11":                            func(r *Report) { r.Shards[0].SeedGiven = true },
		"2.json is a whole run":                          func(r *Report) { r.Shards = nil },
		"hold 1 results":                                 func(r *Report) { r.Results = nil },
		"hold 2 results for 1":                           func(r *Report) { r.Results[0].Scenario = "b" },
	} {
		s := threeShards()
		spoil(s[1].Report)
		_, err := Merge(s...)
		assert.ErrorContains(t, err, want)
	}
}
