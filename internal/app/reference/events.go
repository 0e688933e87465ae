package reference

import (
	_ "embed"
	"errors"
	"fmt"
	"go/ast"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
)

//go:embed events.yaml
var eventTable []byte

// eventSources are the directories whose packages declare the reasons of Events.
var eventSources = []string{"pkg/controllers", "internal/settings", "internal/kube/rivals", "internal/node/orphans"}

// controller is an entry of events.yaml.
type controller struct {
	Package, Title, Note string
	Events               []event
	NotEvents            []string
}

type event struct {
	Reason, Object, Meaning string
	Normal                  bool
}

// findEvents returns the table, if it agrees with the source both ways.
func findEvents(repository fs.FS, table []byte, dirs ...string) (controllers []controller, err error) {
	if err := yaml.UnmarshalStrict(table, &controllers); err != nil {
		return nil, fmt.Errorf("events.yaml: %w", err)
	}
	found := sets.New[string]()
	err = parse(repository, dirs, func(file string, syntax *ast.File) error {
		for _, reason := range reasonsIn(syntax) {
			found.Insert(path.Base(path.Dir(file)) + "." + reason)
		}
		return nil
	})
	listed := listedReasons(controllers)
	return controllers, errors.Join(err,
		complain("add these to internal/app/reference/events.yaml, under events or notEvents", found.Difference(listed)),
		complain("internal/app/reference/events.yaml has these, and the source does not", listed.Difference(found)))
}

func listedReasons(controllers []controller) sets.Set[string] {
	listed := sets.New[string]()
	for _, c := range controllers {
		for _, e := range c.Events {
			listed.Insert(c.Package + "." + e.Reason)
		}
		for _, word := range c.NotEvents {
			listed.Insert(c.Package + "." + word)
		}
	}
	return listed
}

func complain(message string, reasons sets.Set[string]) error {
	if reasons.Len() == 0 {
		return nil
	}
	return fmt.Errorf("%s: %s", message, strings.Join(sets.List(reasons), ", "))
}

var camelCase = regexp.MustCompile(`^[A-Z]\w*[A-Z][a-z]\w*$`)

// reasonsIn returns each string that is named as a reason, given to a recorder,
// or handed on in CamelCase, as reasons are to the functions that raise them.
func reasonsIn(file *ast.File) (reasons []string) {
	named := func(key, value ast.Expr) {
		if strings.HasPrefix(strings.ToLower(name(key)), "reason") {
			reasons = append(reasons, literal(value))
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ValueSpec:
			for i, value := range node.Values {
				named(node.Names[i], value)
			}
		case *ast.KeyValueExpr:
			named(node.Key, node.Value)
		case *ast.CallExpr:
			reasons = append(reasons, reasonsAmong(node.Args, strings.HasPrefix(name(node.Fun), "Event"))...)
		case *ast.CompositeLit:
			reasons = append(reasons, reasonsAmong(node.Elts, false)...)
		}
		return true
	})
	return slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" })
}

func reasonsAmong(values []ast.Expr, recorded bool) (reasons []string) {
	const reasonArgument = 2
	for i, value := range values {
		if text := literal(value); camelCase.MatchString(text) || recorded && i == reasonArgument {
			reasons = append(reasons, text)
		}
	}
	return reasons
}

func (p *page) events(controllers []controller) {
	p.paragraph("## Events")
	p.paragraph("A Warning is raised once while its cause lasts, though a new leader may raise it again.")
	for _, c := range controllers {
		if len(c.Events) == 0 {
			continue
		}
		p.paragraph("### " + c.Title)
		p.paragraph(c.Note)
		p.table("Reason", "Type", "On", "Meaning")
		for _, e := range c.Events {
			p.row(code(e.Reason), map[bool]string{true: "Normal", false: "Warning"}[e.Normal], e.Object, e.Meaning)
		}
	}
}
