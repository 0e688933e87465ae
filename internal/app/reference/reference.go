// Package reference generates docs/reference.md from the code. Only tests import it.
package reference

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
)

const preface = "# Reference\n\n" +
	"This page lists every [annotation](#annotations), [`gce.conf` key](#gceconf), [flag](#flags), [metric](#metrics) " +
	"and [Event](#events). It is generated from the code. [`values.yaml`](../deploy/chart/values.yaml) lists the chart's values.\n"

// Page renders the reference of a command and of the metrics that it registers.
func Page(root *cobra.Command, metrics []Metric) string {
	var p page
	p.WriteString(preface)
	p.annotations()
	p.configKeys()
	p.flags(root)
	p.metrics(metrics)
	p.events()
	return p.String()
}

func (p *page) events() {
	p.paragraph("## Events")
	p.paragraph("A Warning is raised once while its cause lasts, though a new leader may raise it again. " +
		"A reason of the type Condition is found on a condition, and has no Event of its own.")
	for _, group := range reasons.Groups() {
		p.paragraph("### " + group.Title)
		p.paragraph(group.Note)
		p.table("Reason", "Type", "On", "Meaning")
		for _, d := range group.Reasons {
			p.row(code(d.Reason), string(d.Type), d.Objects, d.Meaning)
		}
	}
}

// page builds Markdown.
type page struct{ strings.Builder }

func (p *page) paragraph(text string) { fmt.Fprintf(p, "\n%s\n", text) }

func (p *page) table(header ...string) {
	p.WriteString("\n")
	p.row(header...)
	p.WriteString(strings.Repeat("|---", len(header)) + "|\n")
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(p, "| %s ", strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`))
	}
	p.WriteString("|\n")
}

// code sets each word in code, as a list.
func code(words ...string) string {
	if strings.Join(words, "") == "" {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

// plain keeps help text from being read as Markdown.
func plain(text string) string {
	return strings.NewReplacer("*", `\*`, "<", `\<`, "$", `\$`).Replace(text)
}
