//go:build bench

package report

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver/redact"
	"github.com/deadzone/deadzone/internal/testenv"
)

// thousandFailures each have the longest usual timeline.
func thousandFailures(b *testing.B) *Report {
	stored, _ := storedReport(b)
	r := run()
	for i := range 1000 {
		failure := stored.Results[0]
		failure.Scenario = fmt.Sprint("scenario-", i)
		failure.Timeline = slices.Repeat(failure.Timeline, mostMoments)[:mostMoments]
		r.Results = append(r.Results, failure)
	}
	return r
}

func BenchmarkThousandFailures(b *testing.B) {
	r := thousandFailures(b)
	for _, name := range []string{"html", "junit", "markdown", "json", "terminal"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, formats[name](io.Discard, r))
			}
		})
	}
}

// BenchmarkOpenInChromium times a browser's start, the page's load and a screenshot of it.
func BenchmarkOpenInChromium(b *testing.B) {
	chromium := testenv.Program(b, "chromium")
	r := thousandFailures(b)
	for _, n := range []int{1, 1000} {
		b.Run(fmt.Sprint(n, " failures"), func(b *testing.B) {
			dir := b.TempDir()
			page := filepath.Join(dir, "report.html")
			require.NoError(b, os.WriteFile(page, []byte(render(b, HTML, run(r.Results[:n]...))), 0o600))
			args := []string{
				"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
				"--user-data-dir=" + dir, "--screenshot=" + page + ".png", page,
			}
			if os.Geteuid() == 0 {
				args = append(args, "--no-sandbox")
			}
			for b.Loop() {
				require.NoError(b, exec.CommandContext(b.Context(), chromium, args...).Run())
			}
			require.FileExists(b, page+".png")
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
		var secrets redact.Secrets
		for range 100 {
			secrets.AddHeaders(header)
		}
		failure.Logs = []Log{{Lines: slices.Clone(log)}}
		secrets.Redact(&failure)
	}
}
