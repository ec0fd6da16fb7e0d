//go:build bench

package browser_test

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/suites"
)

// unshared gives every scenario a browser of its own.
type unshared struct {
	suites.Client
	io.Closer
}

func (u unshared) Launch(ctx context.Context, place suites.Place) (suites.ClientInstance, error) {
	place.Disturbed = true
	return u.Client.Launch(ctx, place)
}

func TestBenchCatalogAgainstANewBrowserForEachScenario(t *testing.T) {
	buildWebOutbox(t)
	usual := passCatalog(t, webOutbox(t), 1, suites.Options{})

	target := webOutbox(t)
	target.Client = unshared{target.Client, target.Client.(io.Closer)}
	serial := passCatalog(t, target, 1, suites.Options{Parallel: 1})

	ratio := usual.Seconds() / serial.Seconds()
	t.Logf("the browser catalog takes %.1f s; serially, with a new browser for each scenario, %.1f s; ratio %.2f", usual.Seconds(), serial.Seconds(), ratio)
	assert.LessOrEqual(t, ratio, 0.5)
}
