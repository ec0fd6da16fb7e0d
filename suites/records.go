package suites

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/suites/rules"
)

// likeRecords is how many effects a probe's decoded output shows for a clean
// write, going by what it shows for another. Showing a tracer twice is usually
// just the probe's way. But records of one list that differ only in what is new
// for each, such as an id, mean that the server did the same thing twice.
func likeRecords(tree any, tracer, otherTracer string) int {
	records, others := recordsOf(tree, tracer), recordsOf(tree, otherTracer)
	if len(records) < 2 || len(others) == 0 || tracer == otherTracer {
		return 1
	}
	// A value that comes back for another write says what kind of record it is, as "debit" does.
	namesAKind := func(d rules.Difference) bool {
		return d.Before == "" || d.After == "" || strings.Contains(d.Before+d.After, tracer) || slices.ContainsFunc(others, func(other string) bool {
			value := dialect.Lookup([]byte(other), d.Path).Raw
			return value == d.Before || value == d.After
		})
	}
	isID := func(d rules.Difference) bool { return possibleName.MatchString(d.Path) }
	for _, record := range records[1:] {
		if differences := rules.Differences(records[0], record); !slices.ContainsFunc(differences, isID) || slices.ContainsFunc(differences, namesAKind) {
			return 1
		}
	}
	return len(records)
}

// recordsOf returns, as JSON, the items that hold a tracer in the first list that has any.
func recordsOf(tree any, tracer string) (records []string) {
	switch node := tree.(type) {
	case []any:
		for _, item := range node {
			if text, _ := json.Marshal(item); strings.Contains(string(text), tracer) { // a decoded tree always encodes
				records = append(records, string(text))
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			if records = recordsOf(node[name], tracer); len(records) > 0 {
				break
			}
		}
	}
	return records
}
