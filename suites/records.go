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
	records := recordsOf(tree, tracer)
	if len(records) < 2 || len(recordsOf(tree, otherTracer)) == 0 || tracer == otherTracer || ofSeveralKinds(tree, tracer, otherTracer) {
		return 1
	}
	isID := func(d rules.Difference) bool { return possibleName.MatchString(d.Path) }
	for _, record := range records[1:] {
		if !slices.ContainsFunc(rules.Differences(records[0], record), isID) {
			return 1
		}
	}
	return len(records)
}

// ofSeveralKinds reports whether a write's records differ in a value that comes
// back for another write, and so says what kind of record each is, as "debit" does.
func ofSeveralKinds(tree any, tracer, otherTracer string) bool {
	records, others := recordsOf(tree, tracer), recordsOf(tree, otherTracer)
	namesAKind := func(d rules.Difference) bool {
		return d.Before == "" || d.After == "" || strings.Contains(d.Before+d.After, tracer) || slices.ContainsFunc(others, func(other string) bool {
			value := dialect.Lookup([]byte(other), d.Path).Raw
			return value == d.Before || value == d.After
		})
	}
	return slices.ContainsFunc(records, func(record string) bool {
		return slices.ContainsFunc(rules.Differences(records[0], record), namesAKind)
	})
}

// inOwnPlaces reports whether a tracer is never twice in the same field of a
// JSON document, and is in the same fields as another's.
func inOwnPlaces(document, tracer, otherTracer string) bool {
	places := map[string][]string{}
	for _, l := range leaves(document) {
		names := slices.DeleteFunc(slices.Clone(l.steps), func(step string) bool { return strings.Trim(step, "0123456789") == "" })
		for _, t := range slices.Compact([]string{tracer, otherTracer}) {
			places[t] = append(places[t], slices.Repeat([]string{joinPath(names)}, strings.Count(l.value, t))...)
		}
	}
	fields := slices.Compact(slices.Sorted(slices.Values(places[tracer])))
	return len(fields) > 1 && len(fields) == len(places[tracer]) &&
		!slices.ContainsFunc(places[otherTracer], func(field string) bool { return !slices.Contains(fields, field) })
}

const noteRepeats = "the effects probe shows each clean write several times over, and that was counted as one effect, " +
	"though a server that applies every write several times looks the same; have the probe show each effect once"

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
