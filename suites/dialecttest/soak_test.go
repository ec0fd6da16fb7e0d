//go:build soak

package dialecttest_test

import "testing"

func TestSoakCorrectVendorsPassTheCatalog(t *testing.T) {
	batching := client{encode: batched.encode, batches: true, regroups: true, refresh: refreshing("token")}
	const words = "\nreplies: {rejected: {status: 400, body: '{}'}, in_flight: {status: 409, body: '{}'}}"
	for name, tr := range map[string]trial{
		"item keys":   {config: batched.config + words, backend: new(batched.server()), client: batching},
		"request key": {config: "batch: {items: sync.ops}" + words, serverConfig: standIn, client: with(batching, func(c *client) { c.regroups = false })},
		"coalescing":  {config: "client: {coalesces: true}" + words, backend: &server{decode: plain.decode, show: latestOfEach}, client: client{encode: plain.encode, coalesces: true}},
		"multipart":   {config: inMultipart.config + words, backend: new(inMultipart.server()), client: inMultipart.client()},
		"compressed":  {config: compressed.config + "\nvolatile: [at]", client: compressed.client()},
	} {
		t.Run(name, tr.check)
	}
}
