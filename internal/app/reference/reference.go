// Package reference generates docs/reference.md from the code. Only tests import it.
package reference

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

const preface = "# Reference\n\n" +
	"Every [flag](#flags), [metric](#metrics) and [Event](#events), and the [state on a Service](#state-on-a-service). " +
	"This page is generated from the code, by `go test ./internal/app -run Reference -update`.\n"

// Page renders the reference of a command and of the metrics that it registers.
func Page(root *cobra.Command, metrics []Metric) string {
	var p page
	p.WriteString(preface)
	p.flags(root)
	p.metrics(metrics)
	p.events()
	p.serviceState()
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

func (p *page) serviceState() {
	p.paragraph("## State on a Service")
	p.paragraph("[Load balancers](load-balancers.md) has the annotations that you can set. These are ours to write.")
	p.table("Annotation", "Meaning")
	p.row(code(names.ResourcesAnnotation), "The load balancer's GCE resources, shared ones included, as `kind/name` "+
		"with commas between. It is brought up to date when a change has ended.")
	p.row(code(names.AppliedAnnotation), "For each resource and field, a hash of the last value on which GCE and the "+
		"Service agreed, as JSON. It tells an edit of the Service from [drift](changes.md#drift).")
	p.row(code(names.NotesAnnotation), "What stays true of a load balancer, as JSON: that its target pool may be converted, "+
		"the settings that had no effect when we took it over, the labels and settings that we have set, "+
		"and its endpoint groups for further subnets. Most Services have none.")
	p.row(code(names.RecordAnnotation), "What the next leader must know, as JSON: above all, the forwarding rules to "+
		"restore if their replacement fails, and a change that GCE has refused. It is removed once it has nothing to say.")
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
