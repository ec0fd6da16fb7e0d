//go:build soak

package cli

import "testing"

func TestSoakInitTemplatesPassTheCatalog(t *testing.T) { runTemplates(t, "", "") }
