package proxy

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"
)

// An attachment is one toxic's hold on one connection, shared by its stages.
type attachment struct {
	toxic   *liveToxic
	fired   bool
	removed bool
}

// fire counts the connection as one that the toxic has acted on.
func (a *attachment) fire() {
	if !a.fired {
		a.fired = true
		a.toxic.tally.fired.Add(1)
	}
}

// retune brings the connection's stages into line with the proxy's toxics.
func (c *conn) retune() {
	if c.closed {
		return
	}
	var attached []*attachment
	for _, toxic := range *c.proxy.toxics.Load() {
		if !toxic.wants(c.from) || toxic.toxicity < 1 && c.random(toxic, "toxicity").Float64() >= toxic.toxicity {
			continue
		}
		i := slices.IndexFunc(c.attachments, func(a *attachment) bool { return a.toxic.tally == toxic.tally })
		if i >= 0 {
			c.attachments[i].toxic = toxic
			attached = append(attached, c.attachments[i])
		} else if toxic.claim() {
			attached = append(attached, c.attach(toxic))
		}
	}
	for _, a := range c.attachments {
		a.removed = !slices.Contains(attached, a)
	}
	c.attachments = attached
	c.advance()
}

func (c *conn) attach(toxic *liveToxic) *attachment {
	a := &attachment{toxic: toxic}
	add := func(l *link, stream string) {
		if toxic.spec.Stream != stream && toxic.spec.Stream != Both {
			return
		}
		s := &stage{attachment: a, link: l, in: queue{limit: stageLimit}, rand: c.random(toxic, stream), began: time.Now()}
		if !s.leavesChunksWhole() {
			l.unpipe()
		}
		l.stages = append(l.stages, s)
	}
	add(&c.up, Upstream)
	add(&c.down, Downstream)
	return a
}

// random gives each use of each toxic on each connection numbers of its own,
// so that the seed's choices do not depend on how connections interleave.
func (c *conn) random(toxic *liveToxic, use string) *rand.Rand {
	name := fnv.New64a()
	name.Write([]byte(toxic.spec.Name + "/" + use))
	mixed := rand.NewPCG(uint64(c.proxy.config.Seed), name.Sum64())
	const golden = 0x9e3779b97f4a7c15 // spreads consecutive numbers over all 64 bits
	return rand.New(rand.NewPCG(mixed.Uint64()^c.number*golden, mixed.Uint64()+c.number))
}
