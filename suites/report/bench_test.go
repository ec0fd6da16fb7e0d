//go:build bench

package report

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkThousandFailures renders failures that each have the longest usual timeline.
func BenchmarkThousandFailures(b *testing.B) {
	stored, _ := storedReport(b)
	r := run()
	for i := range 1000 {
		failure := stored.Results[0]
		failure.Scenario = fmt.Sprint("scenario-", i)
		failure.Timeline = slices.Repeat(failure.Timeline, mostMoments)[:mostMoments]
		r.Results = append(r.Results, failure)
	}
	for _, name := range []string{"html", "junit", "markdown", "json", "terminal"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, formats[name](io.Discard, r))
			}
		})
	}
}

// BenchmarkRedactFailure is the work done for one failed scenario of 100 attempts and a full log.
func BenchmarkRedactFailure(b *testing.B) {
	stored, _ := storedReport(b)
	failure := stored.Results[0]
	header := http.Header{"Authorization": {"Bearer Zq8w7e6r5t"}, "Content-Type": {"application/json"}, "User-Agent": {"acme"}}
	log := slices.Repeat([]string{
		`time=12:00:01.120 level=INFO msg="sent a write" status=201 path=/v1/mutations took=3ms`,
		`time=12:00:01.125 level=WARN msg="refreshing" token=Yp7v6d5q4s`,
	}, 20)
	for b.Loop() {
		var secrets Secrets
		for range 100 {
			secrets.AddHeaders(header)
		}
		failure.Logs = []Log{{Lines: slices.Clone(log)}}
		secrets.Redact(&failure)
	}
}
