package explain

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
)

// Report explains one object. Its JSON form is documented.
type Report struct {
	Chain    Link          `json:"chain"`
	Problems []string      `json:"problems,omitempty"`
	Pending  []plan.Object `json:"pending,omitempty"`
	Events   []string      `json:"events,omitempty"`
	Notes    []string      `json:"notes,omitempty"`
}

// Link is an object or a resource, with those that it leads to.
type Link struct {
	Name    string   `json:"name"`
	Details []string `json:"details,omitempty"`
	Links   []Link   `json:"links,omitempty"`
}

func (l *Link) detail(format string, args ...any) {
	l.Details = append(l.Details, fmt.Sprintf(format, args...))
}

// Settled reports whether nothing is wrong or pending.
func (r *Report) Settled() bool { return len(r.Problems)+len(r.Pending) == 0 }

// WriteText writes the report for people.
func (r *Report) WriteText(out io.Writer) error {
	w := bufio.NewWriter(out)
	r.Chain.write(w, "")
	section := func(heading string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(w, "\n%s\n", heading)
		}
		for _, line := range lines {
			fmt.Fprintf(w, "  %s\n", prose.Line(line))
		}
	}
	var pending strings.Builder
	for _, object := range r.Pending {
		_ = object.WriteText(&pending) // A Builder does not fail.
	}
	section("Wrong:", r.Problems)
	section("Pending:", strings.FieldsFunc(pending.String(), func(r rune) bool { return r == '\n' }))
	section("Recent Warnings:", r.Events)
	section("Notes:", r.Notes)
	if r.Settled() {
		fmt.Fprint(w, "\nNothing is wrong or pending.\n")
	}
	return w.Flush()
}

func (l Link) write(w io.Writer, indent string) {
	if indent == "" {
		fmt.Fprintln(w, prose.Line(l.Name))
	} else {
		fmt.Fprintf(w, "%s-> %s\n", strings.TrimPrefix(indent, "   "), prose.Line(l.Name))
	}
	for _, detail := range l.Details {
		fmt.Fprintf(w, "%s  %s\n", indent, prose.Line(detail))
	}
	for _, next := range l.Links {
		next.write(w, indent+"     ")
	}
}
