package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/Shopify/toxiproxy/v2/toxics"
)

// The streams that a toxic can act on.
const (
	Upstream   = "upstream"   // from the client
	Downstream = "downstream" // to the client
	Both       = "both"
)

// The errors that a caller may want to tell apart.
var (
	ErrToxicType     = errors.New("invalid toxic type")
	ErrStream        = errors.New("stream must be upstream, downstream or both")
	ErrToxicExists   = errors.New("toxic already exists")
	ErrToxicNotFound = errors.New("toxic not found")
)

// Toxic is one kind of trouble for a proxy's connections, in Toxiproxy's terms.
type Toxic struct {
	// Name defaults to type_stream.
	Name string `json:"name,omitempty" yaml:"name"`
	// Type is built in, or was given to Toxiproxy's toxics.Register.
	Type string `json:"type" yaml:"type"`
	// Stream is upstream, downstream (the default) or both.
	Stream string `json:"stream,omitempty" yaml:"stream"`
	// Toxicity is the chance that a connection is affected. Default: 1.
	Toxicity *float64 `json:"toxicity,omitempty" yaml:"toxicity"`
	// Attributes are the settings of the type. Those left out are zero.
	Attributes map[string]any `json:"attributes,omitzero" yaml:"attributes"`
	// Connections limits the toxic to the first so many that it would affect. Default: no limit.
	Connections int `json:"connections,omitempty" yaml:"connections"`
	// Client limits the toxic to an IP address, a CIDR range or an ip:port. Default: any.
	Client string `json:"client,omitempty" yaml:"client"`
}

var behaviours = map[string]func() behaviour{
	"bandwidth":     func() behaviour { return new(bandwidth) },
	"latency":       func() behaviour { return new(latency) },
	"limit_data":    func() behaviour { return new(limitData) },
	"noop":          func() behaviour { return new(noop) },
	"packet_loss":   func() behaviour { return new(packetLoss) },
	"reset_peer":    func() behaviour { return new(resetPeer) },
	"slicer":        func() behaviour { return new(slicer) },
	"slow_close":    func() behaviour { return new(slowClose) },
	"stall_connect": func() behaviour { return new(stallConnect) },
	"timeout":       func() behaviour { return new(timeout) },
}

// Validate reports an unknown type or attribute, or a value out of range.
func (t Toxic) Validate() error {
	_, err := t.compile()
	return err
}

// WithDefaults fills in the name, stream and toxicity.
func (t Toxic) WithDefaults() Toxic {
	t.Stream = cmp.Or(strings.ToLower(t.Stream), Downstream)
	t.Name = cmp.Or(t.Name, t.Type+"_"+t.Stream)
	toxicity := 1.0
	if t.Toxicity != nil {
		toxicity = *t.Toxicity
	}
	t.Toxicity = &toxicity
	return t
}

// A liveToxic is a checked Toxic. An update makes a new one with the same tally.
type liveToxic struct {
	spec      Toxic
	toxicity  float64
	behaviour behaviour
	wants     func(client netip.AddrPort) bool
	tally     *tally
}

type tally struct {
	claimed, fired atomic.Int64
}

// claim takes one of the connections that the toxic is limited to.
func (t *liveToxic) claim() bool {
	for {
		n := t.tally.claimed.Load()
		if t.spec.Connections > 0 && n >= int64(t.spec.Connections) {
			return false
		}
		if t.tally.claimed.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

func (t Toxic) compile() (*liveToxic, error) {
	t = t.WithDefaults()
	if t.Stream != Upstream && t.Stream != Downstream && t.Stream != Both {
		return nil, misspelt{fmt.Errorf("%w, not %q", ErrStream, t.Stream), "stream", t.Stream, []string{Upstream, Downstream, Both}}
	}
	b, attributes := newBehaviour(t.Type)
	if b == nil {
		types := slices.Sorted(maps.Keys(behaviours))
		return nil, misspelt{fmt.Errorf("%w %q: the types are %s", ErrToxicType, t.Type, strings.Join(types, ", ")), "toxic type", t.Type, types}
	}
	var err error
	if t.Attributes, err = decodeAttributes(t.Attributes, attributes); err != nil {
		return nil, fmt.Errorf("%s: %w", t.Type, err)
	}
	if err := b.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", t.Type, err)
	}
	if err := checkChance("toxicity", *t.Toxicity); err != nil {
		return nil, err
	}
	if t.Connections < 0 {
		return nil, fmt.Errorf("connections is %d, but cannot be negative", t.Connections)
	}
	wants, err := clientMatcher(t.Client)
	if err != nil {
		return nil, err
	}
	return &liveToxic{spec: t, toxicity: *t.Toxicity, behaviour: b, wants: wants}, nil
}

// misspelt lets the reader of a file point at the word, and suggest the nearest valid one.
type misspelt struct {
	error
	what, word string
	valid      []string
}

func (m misspelt) Unwrap() error                                 { return m.error }
func (m misspelt) Misspelt() (what, word string, valid []string) { return m.what, m.word, m.valid }

// newBehaviour also returns the struct that the attributes belong in.
func newBehaviour(toxicType string) (behaviour, any) {
	if build, ok := behaviours[toxicType]; ok {
		b := build()
		return b, b
	}
	if registered := toxics.New(&toxics.ToxicWrapper{Type: toxicType}); registered != nil {
		return &custom{registered}, registered
	}
	return nil, nil
}

func clientMatcher(client string) (func(netip.AddrPort) bool, error) {
	if client == "" {
		return func(netip.AddrPort) bool { return true }, nil
	}
	if addr, err := netip.ParseAddr(client); err == nil {
		return func(from netip.AddrPort) bool { return from.Addr().Unmap() == addr }, nil
	}
	if prefix, err := netip.ParsePrefix(client); err == nil {
		return func(from netip.AddrPort) bool { return prefix.Contains(from.Addr().Unmap()) }, nil
	}
	if one, err := netip.ParseAddrPort(client); err == nil {
		return func(from netip.AddrPort) bool { return from.Addr().Unmap() == one.Addr() && from.Port() == one.Port() }, nil
	}
	return nil, fmt.Errorf("client %q is not an IP address, a CIDR range or an ip:port", client)
}

// maxAmount keeps sums of durations far from overflow. In milliseconds it is 31 years.
const maxAmount = 1_000_000_000_000

func checkAmount(name string, value int64) error {
	if value < 0 || value > maxAmount {
		return fmt.Errorf("%s is %d, but must be from 0 to %d", name, value, int64(maxAmount))
	}
	return nil
}

func checkChance(name string, value float64) error {
	if value >= 0 && value <= 1 {
		return nil
	}
	return fmt.Errorf("%s is %v, but must be from 0 to 1", name, value)
}
