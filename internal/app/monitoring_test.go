package app

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var repository = os.DirFS("../..")

// Prometheus takes a wrong name for an empty result, and an alert on it never fires.
func TestQueriesUseOnlyMetricsAndLabelsThatExist(t *testing.T) {
	labelsOf := servedSeries(t)
	for _, query := range slices.Concat(matches(readFile(t, "deploy/monitoring/alerts.yaml"), `expr: (.*)`),
		matches(readFile(t, "deploy/monitoring/dashboard.json"), `"expr": (.*)`)) {
		known := []string{"job", "pod"}
		selected := matches(query, `(\w+)\{job=`)
		if len(selected) == 0 {
			t.Errorf("%s selects no job", query)
		}
		for _, series := range selected {
			labels, served := labelsOf[series]
			if !served && !strings.HasPrefix(series, "go_") && !strings.HasPrefix(series, "process_") {
				t.Errorf("%s: the code has no metric %s", query, series)
			}
			known = append(known, labels...)
		}
		grouped := matches(strings.Join(matches(query, `by \((.*?)\)`), " "), `(\w+)`)
		for _, label := range slices.Concat(grouped, matches(query, `(\w+)[=!][=~]?\\?"`)) {
			if !slices.Contains(known, label) {
				t.Errorf("%s: the metric has no label %s", query, label)
			}
		}
	}
}

func TestEveryAlertHasARunbookEntry(t *testing.T) {
	alerts := matches(readFile(t, "deploy/monitoring/alerts.yaml"), `- alert: (\w+)`)
	entries := matches(readFile(t, "docs/troubleshoot.md"), `(?m)^\| .(GCEReconciler\w+)`)
	if len(alerts) == 0 || !slices.Equal(alerts, entries) {
		t.Errorf("the alerts are %v, and the runbook has %v", alerts, entries)
	}
}

func servedSeries(t *testing.T) (labelsOf map[string][]string) {
	labelsOf = map[string][]string{}
	for _, m := range registeredMetrics(t) {
		if m.Type != "histogram" {
			labelsOf[m.Name] = m.Labels
			continue
		}
		labelsOf[m.Name+"_count"], labelsOf[m.Name+"_sum"] = m.Labels, m.Labels
		labelsOf[m.Name+"_bucket"] = append(slices.Clone(m.Labels), "le")
	}
	return labelsOf
}

func readFile(t *testing.T, path string) string {
	text, err := fs.ReadFile(repository, path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// matches returns the pattern's group from each match.
func matches(text, pattern string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}
