package doctor

import (
	"bufio"
	"fmt"
	"io"

	"github.com/gce-reconciler/gce-reconciler/internal/prose"
)

// Level is how bad a finding is.
type Level string

// The levels.
const (
	OK Level = "ok"
	// Warning is what deserves a look, but lets a plan be made.
	Warning Level = "warning"
	Problem Level = "problem"
	// Skipped is a check that an earlier problem has ruled out.
	Skipped Level = "skipped"
)

// Finding is one result of a check.
type Finding struct {
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
	// Details are the lines that the fix refers to.
	Details []string `json:"details,omitempty"`
}

// Report holds the findings in the order of the checks. Its JSON form is documented.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Count returns the number of findings of a level.
func (r *Report) Count(level Level) (n int) {
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// WriteText writes the report for people.
func (r *Report) WriteText(out io.Writer) error {
	w := bufio.NewWriter(out)
	line := func(level Level, check, text string) {
		fmt.Fprintf(w, "%-8s %-12s %s\n", level, check, prose.Line(text))
	}
	for _, f := range r.Findings {
		line(f.Level, f.Check, f.Message)
		if f.Fix != "" {
			line("", "", "Fix: "+f.Fix)
		}
		for _, detail := range f.Details {
			line("", "", "  "+detail)
		}
	}
	fmt.Fprintf(w, "\n%s and %s. Nothing was written.\n",
		prose.Count(r.Count(Problem), "problem"), prose.Count(r.Count(Warning), "warning"))
	return w.Flush()
}

// check adds the findings of one check to a report.
type check struct {
	name   string
	report *Report
}

func (c check) add(level Level, message, fix string, details ...string) {
	c.report.Findings = append(c.report.Findings, Finding{c.name, level, message, fix, details})
}

func (c check) ok(format string, args ...any) { c.add(OK, fmt.Sprintf(format, args...), "") }

// passed reports whether err is nil, and otherwise adds it as a problem.
func (c check) passed(err error, fix string) bool {
	if err != nil {
		c.add(Problem, explain(err), fix)
	}
	return err == nil
}

// countAndName counts and names Nodes, as in "2 Nodes (a, b)".
func countAndName(nodes []string) string {
	return fmt.Sprintf("%s (%s)", prose.Count(len(nodes), "Node"), prose.Some(nodes, 3))
}
