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
	test := &Test{Fake: fake, t: t}
	t.Cleanup(func() {
		t.Helper()
		fake.Close()
		test.verify()
	})
	return test
}

func (f *Test) verify() {
	f.t.Helper()
	if err := f.Verify(); err != nil {
		f.t.Errorf("fakeserver: %v", err)
	}
}

// Reset fails the test if a fault has not fired, before it forgets them.
func (f *Test) Reset() {
	f.t.Helper()
	f.verify()
	f.Fake.Reset()
}

// Can adds canned replies, and stops the test if one is invalid.
func (f *Test) Can(replies ...Canned) {
	f.t.Helper()
	if err := f.Fake.Can(replies...); err != nil {
		f.t.Fatalf("fakeserver: %v", err)
	}
}

// Script adds faults, and stops the test if one is invalid.
func (f *Test) Script(faults ...Fault) {
	f.t.Helper()
	if err := f.Fake.Script(faults...); err != nil {
		f.t.Fatalf("fakeserver: %v", err)
	}
}
