package reference

import (
	"fmt"
	"go/ast"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

type metric struct {
	name, kind, help string
	labels           []string
}

var constructor = regexp.MustCompile(`^New(Counter|Gauge|Histogram|Summary)(Vec|Func)?$`)

// findMetrics reads the source, since a registry shows no family that has yet to be used.
func findMetrics(repository fs.FS) (metrics []metric, err error) {
	err = parse(repository, []string{"internal", "pkg"}, func(path string, file *ast.File) error {
		for _, m := range metricsIn(file) {
			if m.name == "" || m.help == "" || slices.Contains(m.labels, "") {
				return fmt.Errorf("%s: write the name, help and labels of the %s %q as literals in the function that makes it", path, m.kind, m.name)
			}
			metrics = append(metrics, m)
		}
		return nil
	})
	slices.SortFunc(metrics, func(a, b metric) int { return strings.Compare(a.name, b.name) })
	return metrics, err
}

func metricsIn(file *ast.File) (metrics []metric) {
	if !slices.ContainsFunc(file.Imports, func(i *ast.ImportSpec) bool { return strings.HasSuffix(literal(i.Path), "client_golang/prometheus") }) {
		return nil
	}
	for _, declaration := range file.Decls {
		b := bindings{}
		b.calls(declaration, func(call *ast.CallExpr) {
			if match := constructor.FindStringSubmatch(name(call.Fun)); match != nil && len(call.Args) > 0 {
				metrics = append(metrics, b.constructed(strings.ToLower(match[1]), match[2] == "Vec", call.Args))
			} else if name(call.Fun) == "NewDesc" && len(call.Args) == 4 {
				metrics = append(metrics, b.described(call.Args))
			}
		})
	}
	return metrics
}

func (b bindings) constructed(kind string, vector bool, arguments []ast.Expr) metric {
	options := b.fields(arguments[0])
	m := metric{name: literal(options["Name"]), kind: kind, help: literal(options["Help"])}
	if vector {
		m.labels = b.labels(arguments[1])
	}
	m.labels = append(m.labels, slices.Sorted(maps.Keys(b.fields(options["ConstLabels"])))...)
	return m
}

// described takes a collector's metric for a gauge, unless it is named as a counter.
func (b bindings) described(arguments []ast.Expr) metric {
	m := metric{name: literal(b.resolve(arguments[0])), kind: "gauge", help: literal(b.resolve(arguments[1])), labels: b.labels(arguments[2])}
	if strings.HasSuffix(m.name, "_total") {
		m.kind = "counter"
	}
	return m
}

// labels gives "" for what it cannot read.
func (b bindings) labels(list ast.Expr) (labels []string) {
	for _, element := range b.elements(list) {
		labels = append(labels, literal(element))
	}
	if labels == nil && name(list) != "nil" {
		return []string{""}
	}
	return labels
}

func (p *page) metrics(metrics []metric) {
	p.paragraph("## Metrics")
	p.paragraph("[Operating](operating.md#scraping) says how to scrape them. The Go client's `go_*` and `process_*` are served too. " +
		"Calls, the cache, queues and attach limits are measured by the leader.")
	p.table("Name", "Type", "Labels", "Meaning")
	for _, m := range metrics {
		p.row(code(m.name), m.kind, code(m.labels...), plain(m.help))
	}
}
