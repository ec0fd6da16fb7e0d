package browser

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFreezeOutsideChromiumIsAnError(t *testing.T) {
	var page tab
	page.life, page.end = context.WithCancelCause(t.Context())
	page.Freeze()
	page.Thaw()
	assert.ErrorContains(t, page.Err(), "only Chromium")
}
