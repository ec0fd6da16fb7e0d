package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACertificateSaysHowToTestTheSamePage(t *testing.T) {
	f := certifyFlags{targetFlags: targetFlags{seed: 7, page: "my app"}, seeds: 2}
	assert.Equal(t, "deadzone certify --seed 7 --seeds 2 --page 'my app'", f.reproduce())
}
