package cli

import "testing"

func TestReports(t *testing.T) { scripts(t, "testdata/reports") }
