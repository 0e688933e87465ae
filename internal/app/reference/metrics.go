package reference

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// Metric describes a family of series.
type Metric struct {
	Name, Type, Help string
	Labels           []string
}

// Registry remembers the description of each metric that is registered with it.
// Gather would not do, because it omits a metric with labels until its first use.
type Registry struct {
	*prometheus.Registry

	mu      sync.Mutex
	metrics map[string]Metric
	err     error
}

// NewRegistry returns an empty Registry.
func NewRegistry() *Registry {
	return &Registry{Registry: prometheus.NewRegistry(), metrics: map[string]Metric{}}
}

// MustRegister is Register, and panics on an error.
func (r *Registry) MustRegister(collectors ...prometheus.Collector) {
	for _, collector := range collectors {
		if err := r.Register(collector); err != nil {
			panic(err)
		}
	}
}

// Register records the collector's descriptions, and registers it.
func (r *Registry) Register(collector prometheus.Collector) error {
	descs := make(chan *prometheus.Desc)
	go func() {
		defer close(descs)
		collector.Describe(descs)
	}()
	r.mu.Lock()
	defer r.mu.Unlock()
	for desc := range descs {
		metric, err := parseDesc(desc)
		metric.Type = typeOf(collector, metric.Name)
		r.metrics[metric.Name], r.err = metric, errors.Join(r.err, err)
	}
	return r.Registry.Register(collector)
}

// Metrics returns what has been registered, sorted by name.
func (r *Registry) Metrics() ([]Metric, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	byName := func(a, b Metric) int { return strings.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(r.metrics), byName), r.err
}

// A Desc shows its fields only through String.
var (
	descText   = regexp.MustCompile(`fqName: "(\w+)", help: (".+?"), (?:unit: .*)?constLabels: \{(.*)\}, variableLabels: \{(.*)\}\}`)
	constLabel = regexp.MustCompile(`(\w+)="`)
)

func parseDesc(desc *prometheus.Desc) (Metric, error) {
	match := descText.FindStringSubmatch(desc.String())
	if match == nil {
		return Metric{}, fmt.Errorf("cannot find the name, help text and labels in %s", desc)
	}
	help, err := strconv.Unquote(match[2])
	labels := strings.FieldsFunc(match[4], func(r rune) bool { return r == ',' })
	for _, label := range constLabel.FindAllStringSubmatch(match[3], -1) {
		labels = append(labels, label[1])
	}
	return Metric{Name: match[1], Help: help, Labels: labels}, err
}

// typeOf goes by the collector, since a Desc has no type. A custom collector's metric goes by its name.
func typeOf(collector prometheus.Collector, name string) string {
	switch collector.(type) {
	case *prometheus.GaugeVec, prometheus.Gauge: // A Gauge has a Counter's methods too, so it comes first.
		return "gauge"
	case *prometheus.CounterVec, prometheus.Counter:
		return "counter"
	case *prometheus.HistogramVec, prometheus.Histogram:
		return "histogram"
	}
	if strings.HasSuffix(name, "_total") {
		return "counter"
	}
	return "gauge"
}

func (p *page) metrics(metrics []Metric) {
	p.paragraph("## Metrics")
	p.paragraph("[Operate](operate.md#monitor-it) says how to scrape them. " +
		"The Go client's `go_*` and `process_*` are served too. " +
		"Calls, the cache, queues and attach limits are measured by the leader.")
	p.table("Name", "Type", "Labels", "Meaning")
	for _, m := range metrics {
		p.row(code(m.Name), m.Type, code(m.Labels...), plain(m.Help))
	}
}
