package proxy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// AddToxic puts a toxic after the others, on live connections and new ones.
// Like every change of toxics, it is in force when it returns, and waits for no peer.
func (p *Proxy) AddToxic(t Toxic) error {
	toxic, err := t.compile()
	if err != nil {
		return err
	}
	p.control.Lock()
	defer p.control.Unlock()
	toxics, i := p.findToxic(toxic.spec.Name)
	if i >= 0 {
		return fmt.Errorf("%w: %s", ErrToxicExists, toxic.spec.Name)
	}
	toxic.tally = new(tally)
	p.tallies[toxic.spec.Name] = toxic.tally
	p.install(append(toxics, toxic))
	return nil
}

// UpdateToxic changes the toxicity, if it is not nil, and the given attributes.
func (p *Proxy) UpdateToxic(name string, toxicity *float64, attributes map[string]any) error {
	p.control.Lock()
	defer p.control.Unlock()
	toxics, i := p.findToxic(name)
	if i < 0 {
		return fmt.Errorf("%w: %s", ErrToxicNotFound, name)
	}
	spec := toxics[i].describe()
	for name, value := range attributes {
		// JSON matches names in any case, so the old spelling must not stay to compete.
		maps.DeleteFunc(spec.Attributes, func(old string, _ any) bool { return strings.EqualFold(old, name) })
		spec.Attributes[name] = value
	}
	if toxicity != nil {
		spec.Toxicity = toxicity
	}
	updated, err := spec.compile()
	if err != nil {
		return err
	}
	updated.tally = toxics[i].tally
	toxics[i] = updated
	p.install(toxics)
	return nil
}

// RemoveToxic removes a toxic. Bytes that it was holding go on at once.
func (p *Proxy) RemoveToxic(name string) error {
	p.control.Lock()
	defer p.control.Unlock()
	toxics, i := p.findToxic(name)
	if i < 0 {
		return fmt.Errorf("%w: %s", ErrToxicNotFound, name)
	}
	p.install(slices.Delete(toxics, i, i+1))
	return nil
}

// ClearToxics removes every toxic.
func (p *Proxy) ClearToxics() {
	p.control.Lock()
	defer p.control.Unlock()
	p.install(nil)
}

// Toxics lists the toxics in the order they apply, with every default filled in.
func (p *Proxy) Toxics() []Toxic {
	var list []Toxic
	for _, toxic := range *p.toxics.Load() {
		list = append(list, toxic.describe())
	}
	return list
}

// Fired is the number of connections that the named toxic has acted on. The
// count outlasts the toxic, until another is added under its name.
func (p *Proxy) Fired(name string) int {
	p.control.Lock()
	defer p.control.Unlock()
	if tally, ok := p.tallies[name]; ok {
		return int(tally.fired.Load())
	}
	return 0
}

// describe returns a copy that the caller may change.
func (t *liveToxic) describe() Toxic {
	spec := t.spec.WithDefaults()
	spec.Attributes = maps.Clone(spec.Attributes)
	return spec
}

// findToxic returns a copy of the list, and the place of the name in it or -1.
func (p *Proxy) findToxic(name string) ([]*liveToxic, int) {
	toxics := slices.Clone(*p.toxics.Load())
	return toxics, slices.IndexFunc(toxics, func(t *liveToxic) bool { return t.spec.Name == name })
}

func (p *Proxy) install(toxics []*liveToxic) {
	p.toxics.Store(&toxics)
	for _, c := range p.live() {
		c.mu.Lock()
		c.retune()
		c.mu.Unlock()
	}
}
