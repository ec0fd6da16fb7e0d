//go:build soak

package server_test

import "testing"

func TestSoakKills(t *testing.T) { testKills(t, 200) }
