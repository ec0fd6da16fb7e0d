package api

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/deadzone/deadzone/proxy"
)

func (s *Server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	if s.options.RuntimeMetrics {
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewBuildInfoCollector(),
			collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	if s.options.ProxyMetrics {
		stream := []string{"direction", "proxy", "listener", "upstream"}
		registry.MustRegister(&proxyCollector{
			server:      s,
			received:    prometheus.NewDesc("toxiproxy_proxy_received_bytes_total", "Bytes read, before any toxic.", stream, nil),
			sent:        prometheus.NewDesc("toxiproxy_proxy_sent_bytes_total", "Bytes written, after every toxic.", stream, nil),
			connections: prometheus.NewDesc("deadzone_proxy_connections", "Connections open now.", []string{"proxy"}, nil),
			fired:       prometheus.NewDesc("deadzone_toxic_fired_total", "Connections that a toxic has acted on.", []string{"proxy", "toxic"}, nil),
		})
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{Registry: registry})
}

// proxyCollector reads the proxies' own counters at each scrape, so metrics cost the data path nothing.
type proxyCollector struct {
	server                             *Server
	received, sent, connections, fired *prometheus.Desc
}

func (c *proxyCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.received, c.sent, c.connections, c.fired} {
		out <- desc
	}
}

func (c *proxyCollector) Collect(out chan<- prometheus.Metric) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	count := func(desc *prometheus.Desc, n int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), labels...)
	}
	for name, e := range c.server.proxies {
		stats := e.Stats()
		for direction, traffic := range map[string]proxy.Traffic{proxy.Upstream: stats.Upstream, proxy.Downstream: stats.Downstream} {
			count(c.received, traffic.Received, direction, name, e.listen, e.upstream)
			count(c.sent, traffic.Sent, direction, name, e.listen, e.upstream)
		}
		out <- prometheus.MustNewConstMetric(c.connections, prometheus.GaugeValue, float64(stats.Connections), name)
		for _, t := range e.describeToxics() {
			count(c.fired, int64(t.Fired), name, t.Name)
		}
	}
}
