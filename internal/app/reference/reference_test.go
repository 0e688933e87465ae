package reference

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func tree(body string) fstest.MapFS {
	source := "package toy\nimport \"github.com/prometheus/client_golang/prometheus\"\nfunc f() {\n" + body + "\n}"
	return fstest.MapFS{"pkg/controllers/toy/toy.go": {Data: []byte(source)}, "internal/notes.txt": {}}
}

func TestMetricsAreFoundHoweverTheyAreMade(t *testing.T) {
	got, err := findMetrics(tree(`
		labels := []string{"zone"}
		counter := func(name, help string) { with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels) }
		counter("a_total", "A.")
		counter("b_total", "B.")
		with.NewGauge(prometheus.GaugeOpts{Name: "c", Help: "C.", ConstLabels: prometheus.Labels{"version": v}})
		prometheus.NewDesc("d", "D.", nil, nil)`))
	want := []metric{
		{"a_total", "counter", "A.", []string{"zone"}}, {"b_total", "counter", "B.", []string{"zone"}},
		{"c", "gauge", "C.", []string{"version"}}, {"d", "gauge", "D.", nil},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(metric{})); err != nil || diff != "" {
		t.Errorf("error %v, metrics (-want +got):\n%s", err, diff)
	}
}

func TestAMetricThatCannotBeReadIsAnError(t *testing.T) {
	for _, body := range []string{
		`with.NewGauge(prometheus.GaugeOpts{Name: prefix + "a", Help: "A."})`,
		`with.NewGaugeVec(prometheus.GaugeOpts{Name: "a", Help: "A."}, labels())`,
	} {
		if _, err := findMetrics(tree(body)); err == nil || !strings.Contains(err.Error(), "toy.go") {
			t.Errorf("%s gives %v, want an error that names the file", body, err)
		}
	}
}

func TestTheEventTableIsHeldToTheSourceBothWays(t *testing.T) {
	const table = "[{package: toy, events: [{reason: ToyBroken}], notEvents: [Idle]}]"
	const known = `const reasonIdle = "Idle"; warn("ToyBroken", "It broke");`
	for body, want := range map[string]string{
		known:                                "",
		known + `warn("VMLost")`:             "notEvents: toy.VMLost",
		known + `_ = Warning{Reason: "Odd"}`: "notEvents: toy.Odd",
		known + `events.Event(node, kind, "Odd", "Why")`: "notEvents: toy.Odd",
		`const reasonIdle = "Idle"`:                      "the source does not: toy.ToyBroken",
	} {
		_, err := findEvents(tree(body), []byte(table), "pkg/controllers")
		if (err == nil) != (want == "") || err != nil && !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", body, err, want)
		}
	}
}
