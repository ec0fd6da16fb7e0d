//go:build soak && unix

package refadapter_test

import "testing"

func TestSoakKills(t *testing.T) { killRepeatedly(t, 200) }

func TestSoakFreezes(t *testing.T) { freezeRepeatedly(t, 30) }
