package plan

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/prose"
)

// maxShown is where the text cuts a list short.
const maxShown = 8

// WriteText writes the plan for people, with long lists cut short.
func (p *Plan) WriteText(out io.Writer) error {
	w := page{bufio.NewWriter(out)}
	for _, object := range p.Objects {
		w.object(object)
	}
	w.leaks(p.Leaks)
	w.section("Notes:", p.Notes)
	w.section("Blocked:", p.Blocked)
	w.section("Unfinished:", p.Unfinished)
	stopped, moved := p.Disrupted()
	w.section("Traffic stops for:", stopped)
	w.section("The IP changes or is lost for:", moved)
	w.section("The manifest would be refused for:", p.Refused)
	w.line("%s", p.summary())
	return w.Flush()
}

// WriteText writes one object's changes as a plan has them.
func (o Object) WriteText(out io.Writer) error {
	w := page{bufio.NewWriter(out)}
	w.object(o)
	return w.Flush()
}

func (p *Plan) summary() string {
	changed, warnings := map[string]int{}, 0
	for _, object := range p.Objects {
		for _, change := range object.Changes {
			if change.Action == Warn {
				warnings++
			}
		}
		if object.changed() {
			changed[object.API]++
		}
	}
	counts := fmt.Sprintf("%s and %s to change, %s to raise. Nothing was written.",
		prose.Count(changed[Kubernetes], "Kubernetes object"), prose.Count(changed[GCE], "GCE resource"),
		prose.Count(warnings, "warning"))
	remarks := prose.Count(warnings, "warning") + " and " + prose.Count(len(p.Leaks), "possible leak") + "."
	switch {
	case !p.Complete:
		return "Incomplete plan: at least " + counts
	case len(p.Objects)+len(p.Leaks)+len(p.Blocked) == 0:
		return "No changes: Kubernetes and GCE are in step."
	case !p.HasChanges() && len(p.Blocked) > 0:
		return "No changes, with " + prose.Count(len(p.Blocked), "blocked load balancer") + ", " + remarks
	case !p.HasChanges():
		return "No changes, with " + remarks
	default:
		return "Plan: " + counts
	}
}

type page struct{ *bufio.Writer }

func (w page) line(format string, args ...any) {
	fmt.Fprintln(w, prose.Line(fmt.Sprintf(format, args...)))
}

var marks = map[Action]string{Create: "+", Update: "~", Delete: "-", Evict: "-", Warn: "!"}

func (w page) object(o Object) {
	switch {
	case o.API == Kubernetes:
		w.line("%s %s", o.Kind, path.Join(o.Namespace, o.Name))
	case o.Service == "":
		w.line("GCE %s/%s (%s)", o.Kind, o.Name, o.Location)
	default:
		w.line("GCE %s/%s (%s, for Service %s)", o.Kind, o.Name, o.Location, o.Service)
	}
	for _, change := range o.Changes {
		head := strings.TrimSpace(string(change.Action) + " " + change.Reason)
		text := strings.TrimSuffix(head+": "+change.Message, ": ")
		if change.StopsTraffic {
			text += " [STOPS TRAFFIC]"
		}
		if change.ChangesIP {
			text += " [CHANGES IP]"
		}
		w.line("  %s %s", marks[change.Action], text)
		for _, field := range change.Fields {
			w.field(field, change.Action)
		}
	}
	w.line("")
}

func (w page) field(f Field, action Action) {
	switch {
	case f.From != "":
		w.line("      %s: %s -> %s", f.Path, f.From, cmp.Or(f.To, "(none)"))
	case f.To != "":
		w.line("      %s: %s", f.Path, f.To)
	case action == Create:
		w.line("      %s: %s", f.Path, prose.Some(f.Added, maxShown))
	default:
		w.line("      %s:", f.Path)
		w.items("        - ", f.Removed)
		w.items("        + ", f.Added)
	}
}

func (w page) items(mark string, items []string) {
	for _, item := range items[:min(len(items), maxShown)] {
		w.line("%s%s", mark, item)
	}
	if len(items) > maxShown {
		w.line("%sand %d more", mark, len(items)-maxShown)
	}
}

func (w page) section(heading string, lines []string) {
	if len(lines) > 0 {
		w.line("%s", heading)
		w.items("  ", lines)
		w.line("")
	}
}

func (w page) leaks(leaks []Leak) {
	if len(leaks) == 0 {
		return
	}
	w.line("Possible leaks: %s that no controller would delete.", prose.Count(len(leaks), "GCE resource"))
	w.line("Another cluster in the project may own them: check before you run these commands.")
	for i, leak := range leaks {
		if i == 0 || leak.Reason != leaks[i-1].Reason {
			w.line("  # %s", leak.Reason)
		}
		w.line("  %s", leak.Command)
	}
	w.line("")
}
