package proxy

import "cmp"

// packetLoss drops whole chunks. A drop makes the next likelier by Correlation.
type packetLoss struct {
	LossRate    float64 `json:"loss_rate"`
	Correlation float64 `json:"correlation"`
}

func (t *packetLoss) validate() error {
	return cmp.Or(checkChance("loss_rate", t.LossRate), checkChance("correlation", t.Correlation))
}

func (t *packetLoss) run(s *stage) {
	dropped := stateOf[bool](s)
	for s.hasData() {
		chance := t.LossRate
		if *dropped {
			chance += t.Correlation
		}
		if *dropped = s.rand.Float64() < chance; *dropped {
			s.fire()
			s.drop()
		} else {
			s.pass(s.in.pop())
		}
	}
}
