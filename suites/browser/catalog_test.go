//go:build browser

package browser_test

import (
	"testing"

	"github.com/deadzone/deadzone/suites"
)

func TestWebOutboxPassesTheCatalog(t *testing.T) {
	buildWebOutbox(t)
	passCatalog(t, webOutbox(t), 1, suites.Options{})
}
