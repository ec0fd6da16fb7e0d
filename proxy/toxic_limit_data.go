package proxy

import "fmt"

// limitData hangs up once Bytes have passed.
type limitData struct {
	Bytes int64 `json:"bytes"`
}

func (t *limitData) validate() error {
	if t.Bytes < 0 {
		return fmt.Errorf("bytes is %d, but cannot be negative", t.Bytes)
	}
	return nil
}

func (t *limitData) run(s *stage) {
	passed := stateOf[int64](s)
	for s.hasData() {
		if size := min(t.Bytes-*passed, int64(s.in.head().size)); size > 0 {
			s.pass(s.in.take(int(size)))
			*passed += size
		}
		if *passed >= t.Bytes {
			s.stop(hangUp)
		}
	}
}
