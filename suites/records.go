package suites

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/suites/rules"
)

// likeRecords is how many effects a probe's text shows for one clean write, going
// by two such writes. Showing a tracer twice is usually just the probe's way. But
// records of one list that differ only in what is new for each, such as an id,
// mean that the server did the same thing twice.
func likeRecords(text []byte, tracer, otherTracer string) int {
	tree, _ := dialect.ParseJSON(text)
	records, others := recordsOf(tree, tracer), recordsOf(tree, otherTracer)
	if len(records) < 2 || len(records) != len(others) || tracer == otherTracer {
		return 1
	}
	for i := 1; i < len(records); i++ {
		differences := rules.Differences(records[0], records[i])
		// A value that comes back for another write says what kind of record it is, as "debit" does.
		namesAKind := func(d rules.Difference) bool {
			return d.Before == "" || d.After == "" || strings.Contains(d.Before+d.After, tracer) ||
				slices.ContainsFunc(others, func(other string) bool { return dialect.Lookup([]byte(other), d.Path).Raw == d.After })
		}
		isID := func(d rules.Difference) bool { return possibleName.MatchString(d.Path) }
		if !slices.ContainsFunc(differences, isID) || slices.ContainsFunc(differences, namesAKind) {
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
