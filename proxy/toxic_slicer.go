package proxy

import (
	"cmp"
	"errors"
	"time"
)

// slicer cuts the stream into small writes, Delay microseconds apart.
type slicer struct {
	AverageSize   int64 `json:"average_size"`
	SizeVariation int64 `json:"size_variation"`
	Delay         int64 `json:"delay"`
}

func (t *slicer) validate() error {
	if t.AverageSize <= 0 {
		return errors.New("average_size must be at least 1")
	}
	if t.SizeVariation < 0 || t.SizeVariation > t.AverageSize {
		return errors.New("size_variation must be from 0 to average_size")
	}
	return cmp.Or(checkAmount("average_size", t.AverageSize), checkAmount("delay", t.Delay))
}

func (t *slicer) run(s *stage) {
	lastSlice := stateOf[time.Time](s)
	for s.hasData() && !s.out.full() && s.reached(lastSlice.Add(time.Duration(t.Delay)*time.Microsecond)) {
		s.fire()
		size := max(1, t.AverageSize+s.spread(t.SizeVariation))
		s.pass(s.in.take(int(min(size, int64(s.in.head().size)))))
		*lastSlice = s.now()
	}
}
