package cli

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/scenarios"
)

func TestShardsSplitEveryLevelEvenlyWhateverTheOrder(t *testing.T) {
	catalog := scenarios.Catalog(scenarios.Client)
	reversed := slices.Clone(catalog)
	slices.Reverse(reversed)
	for _, of := range []int{1, 3, 7} {
		var dealt []*scenarios.Scenario
		counts := make([][]int, 3) // by claim, then shard
		for index := 1; index <= of; index++ {
			own, others := shard{index, of}.split(catalog)
			assert.Len(t, others, len(catalog)-len(own))
			again, _ := shard{index, of}.split(reversed)
			slices.Reverse(again)
			assert.True(t, slices.Equal(own, again))
			dealt = append(dealt, own...)
			for claim := range counts {
				claimed := slices.DeleteFunc(slices.Clone(own), func(s *scenarios.Scenario) bool { return s.Level.Rank() > claim })
				counts[claim] = append(counts[claim], len(claimed))
			}
		}
		assert.ElementsMatch(t, catalog, dealt)
		for _, perShard := range counts {
			assert.LessOrEqual(t, slices.Max(perShard)-slices.Min(perShard), 1)
		}
	}
}

func TestParseShardRefuses(t *testing.T) {
	for _, text := range []string{"", "1", "0/2", "3/2", "1/0", "-1/2", "a/b", "1/2/3", "1/1001"} {
		_, err := parseShard(text)
		assert.ErrorContains(t, err, "must be I/N", text)
	}
}
