package telemetry

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Clients choose model names. So a name becomes a label only once a provider has
// answered for it, and only up to maxModels of them; the rest count as "other".
const maxModels = 200

var tokenClasses = [...]string{"input", "cache_read", "cache_write", "cache_write_1h", "output"}

type metrics struct {
	registry *prometheus.Registry
	inFlight [kinds]prometheus.Gauge
	counts   [kinds]*prometheus.CounterVec
	seconds  [kinds]*prometheus.HistogramVec
	tokens   *prometheus.CounterVec
	cost     *prometheus.CounterVec

	mu     sync.RWMutex
	series map[labels]*series
	models map[string]bool
}

// labels tells one series from another. A request is known by its surface and
// HTTP status, a turn by its provider and model, a call by its vendor and tool.
type labels struct {
	kind              Kind
	code              int
	who, what, status string
}

// series holds the instruments for one set of labels, so that a span ends with one lookup.
type series struct {
	count   prometheus.Counter
	seconds prometheus.Observer
	cost    prometheus.Counter
	tokens  [len(tokenClasses)]prometheus.Counter
}

func newMetrics(version string) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), series: map[labels]*series{}, models: map[string]bool{}}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: "toolgate_" + name, Help: help}, labels)
	}
	for kind, of := range [kinds]struct {
		name, plural string
		labels       []string
	}{
		Request: {"request", "Client requests", []string{"surface", "code", "status"}},
		Turn:    {"turn", "Model turns", []string{"provider", "model", "status"}},
		Call:    {"call", "Server tool calls", []string{"vendor", "tool", "status"}},
	} {
		m.counts[kind] = counter(of.name+"s_total", of.plural+" that have ended.", of.labels...)
		m.inFlight[kind] = add.NewGauge(prometheus.GaugeOpts{Name: "toolgate_" + of.name + "s_in_flight", Help: of.plural + " in progress."})
		m.seconds[kind] = add.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "toolgate_" + of.name + "_duration_seconds",
			Help:    of.plural + " by how long they took.",
			Buckets: []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 20, 40, 80, 150, 300, 600},
		}, of.labels[:2])
	}
	m.tokens = counter("tokens_total", "Tokens, in classes that do not overlap.", "provider", "model", "class")
	m.cost = counter("cost_usd_total", "Dollars charged. For a tool call, provider is the vendor and model is the tool.", "provider", "model")
	add.NewGauge(prometheus.GaugeOpts{
		Name: "toolgate_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	return m
}

// Handler serves the metrics to anyone: the caller must guard it.
func (t *Telemetry) Handler() http.Handler {
	return promhttp.HandlerFor(t.metrics.registry, promhttp.HandlerOpts{})
}

// Count publishes a total that another part keeps, as toolgate_NAME_total.
func (t *Telemetry) Count(name, help string, total func() int64) {
	promauto.With(t.metrics.registry).NewCounterFunc(
		prometheus.CounterOpts{Name: "toolgate_" + name + "_total", Help: help},
		func() float64 { return float64(total()) })
}

func (m *metrics) record(kind Kind, o *Outcome, took time.Duration) {
	key := labels{kind: kind, who: o.Provider, what: o.Model, status: o.Status}
	switch kind {
	case Request:
		key.who, key.what, key.code = o.Surface, "", o.HTTPStatus
	case Call:
		key.what = o.Tool
	}
	m.mu.RLock()
	s := m.series[key]
	m.mu.RUnlock()
	if s == nil {
		s = m.addSeries(key, o.ok())
	}
	s.count.Inc()
	s.seconds.Observe(took.Seconds())
	if kind != Request && o.Cost > 0 {
		s.cost.Add(o.Cost.Dollars())
	}
	if kind == Turn {
		u := &o.Usage
		for class, n := range [...]int64{u.Input, u.CacheRead, u.CacheWrite, u.CacheWrite1h, u.Output} {
			if n > 0 {
				s.tokens[class].Add(float64(n))
			}
		}
	}
}

func (m *metrics) addSeries(key labels, answered bool) *series {
	key.who, key.what, key.status = own(key.who), own(key.what), own(key.status)
	m.mu.Lock()
	defer m.mu.Unlock()
	if key.kind == Turn && !m.models[key.what] {
		if answered && len(m.models) < maxModels {
			m.models[key.what] = true
		} else {
			key.what = "other"
		}
	}
	if s := m.series[key]; s != nil {
		return s
	}
	who, what := key.who, key.what
	if key.kind == Request {
		what = strconv.Itoa(key.code)
	}
	s := &series{
		count:   m.counts[key.kind].WithLabelValues(who, what, key.status),
		seconds: m.seconds[key.kind].WithLabelValues(who, what),
	}
	if key.kind != Request {
		s.cost = m.cost.WithLabelValues(who, what)
	}
	if key.kind == Turn {
		for i, class := range tokenClasses {
			s.tokens[i] = m.tokens.WithLabelValues(who, what, class)
		}
	}
	m.series[key] = s
	return s
}

// own copies a string that may point into a request's buffer, and makes it fit to export.
func own(s string) string {
	return strings.Clone(strings.ToValidUTF8(s[:min(len(s), 256)], "?"))
}
