package proxy_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/proxy"
)

func TestValidate(t *testing.T) {
	for want, bad := range map[string]proxy.Toxic{
		`invalid toxic type "lag": the types are bandwidth, latency,`: {Type: "lag"},
		`unknown attribute "delay": it has [jitter latency]`:          toxic("latency", attrs{"delay": 1}),
		"attribute latency takes int64, not string":                   toxic("latency", attrs{"latency": "1s"}),
		"not number 1.5":                 toxic("latency", attrs{"latency": 1.5}),
		"jitter is -1":                   toxic("latency", attrs{"jitter": -1}),
		"timeout is 9223372036854775807": toxic("timeout", attrs{"timeout": int64(math.MaxInt64)}),
		"average_size must be":           toxic("slicer", nil),
		"size_variation must be":         toxic("slicer", attrs{"average_size": 1, "size_variation": 2}),
		"loss_rate is 30":                toxic("packet_loss", attrs{"loss_rate": 30}),
		"toxicity is NaN":                {Type: "noop", Toxicity: new(math.NaN())},
		`or both, not "sideways"`:        {Type: "noop", Stream: "sideways"},
		"connections is -1":              {Type: "noop", Connections: -1},
		`client "ana" is not`:            {Type: "noop", Client: "ana"},
	} {
		assert.ErrorContains(t, bad.Validate(), want)
	}
	assert.NoError(t, toxic("latency", attrs{"latency": uint64(5), "jitter": 2.0}).Validate())
}

func TestARefusedChangeChangesNothing(t *testing.T) {
	p := proxy.New(proxy.Config{})
	require.NoError(t, p.AddToxic(toxic("latency", attrs{"latency": 5})))
	before := p.Toxics()
	assert.ErrorIs(t, p.AddToxic(toxic("latency", nil)), proxy.ErrToxicExists)
	assert.ErrorIs(t, p.RemoveToxic("other"), proxy.ErrToxicNotFound)
	assert.Error(t, p.UpdateToxic("latency", new(0.5), attrs{"latency": 6, "jitter": -1}))
	assert.Equal(t, before, p.Toxics())
}

func TestLimitData(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config, toxic("limit_data", attrs{"bytes": 300_000}))
		client, server := w.connect()
		data := noise(4 << 20)
		go func() { _, _ = server.Write(data) }()
		untilClosed(t, client, string(data[:300_000]))
		eventually(t, func() bool { return w.Stats().Connections == 0 })
		assert.Equal(t, 1, w.Fired("limit_data"))
	})
}

func TestResetPeerResetsALiveConnection(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config)
		client, server := w.connect()
		crossing(t, server, client, "before")
		require.NoError(t, w.AddToxic(toxic("reset_peer", nil)))
		send(t, server, "after")
		requireReset(t, client)
		requireReset(t, server)
	})
}

func TestToxicityZeroChangesNothing(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config,
			proxy.Toxic{Type: "timeout", Toxicity: new(0.0)}, proxy.Toxic{Type: "reset_peer", Toxicity: new(0.0)})
		client, server := w.connect()
		crossing(t, server, client, "with")
		w.ClearToxics()
		send(t, server, "without")
		server.Close()
		untilClosed(t, client, "without")
		assert.Zero(t, w.Fired("timeout_downstream"))
	})
}

func TestFirstConnectionsOnly(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config, proxy.Toxic{Name: "cut", Type: "reset_peer", Connections: 2})
		for range 2 {
			client, server := w.connect()
			send(t, server, "lost")
			requireReset(t, client)
		}
		client, server := w.connect()
		crossing(t, server, client, "third time lucky")
		assert.Equal(t, 2, w.Fired("cut"))
	})
}

func TestOneClientOnly(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config)
		chosen, chosenServer := w.connect()
		other, otherServer := w.connect()
		for name, client := range map[string]string{"address": "127.0.0.1", "range": "127.0.0.0/8", "stranger": "127.0.0.2"} {
			require.NoError(t, w.AddToxic(proxy.Toxic{Name: name, Type: "noop", Client: client}))
		}
		require.NoError(t, w.AddToxic(proxy.Toxic{Type: "reset_peer", Client: chosen.LocalAddr().String()}))
		send(t, chosenServer, "lost")
		requireReset(t, chosen)
		crossing(t, otherServer, other, "unharmed")
		assert.Equal(t, []int{2, 2, 0}, []int{w.Fired("address"), w.Fired("range"), w.Fired("stranger")})
	})
}
