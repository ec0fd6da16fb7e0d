package fakeserver

import "net/http"

// T is the part of testing.TB that a Test uses.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Test is a fake that reports to a Go test.
type Test struct {
	*Fake
	t T
}

// NewTest starts a fake in front of handler, which may be nil. It is closed
// when the test ends, and fails the test if a scripted fault never fired.
func NewTest(t T, handler http.Handler) *Test {
	t.Helper()
	return StartTest(t, Config{Handler: handler})
}

// StartTest is NewTest with a whole Config.
func StartTest(t T, cfg Config) *Test {
	t.Helper()
	fake, err := Start(cfg)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() {
		fake.Close()
		for _, fault := range fake.Unfired() {
			t.Errorf("fakeserver: the fault %s did not fire as scripted", fault)
		}
	})
	return &Test{Fake: fake, t: t}
}

// Script adds faults, and stops the test if one is invalid.
func (f *Test) Script(faults ...Fault) {
	f.t.Helper()
	if err := f.Fake.Script(faults...); err != nil {
		f.t.Fatalf("fakeserver: %v", err)
	}
}
