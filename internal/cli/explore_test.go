package cli

import "testing"

func TestExplore(t *testing.T) { scripts(t, "testdata/explore") }
