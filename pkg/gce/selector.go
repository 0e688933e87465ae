package gce

import (
	"regexp"
	"slices"
	"strings"
)

// maxFilterBytes is the longest filter that we send: half of what GCE accepts.
const maxFilterBytes = 2048

// Selector picks resources by name. A resource is selected if it has one of the
// names or starts with one of the prefixes.
type Selector struct {
	Names    []string
	Prefixes []string
}

// Everything selects every resource.
func Everything() Selector { return Selector{Prefixes: []string{""}} }

// Matches reports whether the name is selected.
func (s Selector) Matches(name string) bool {
	return slices.Contains(s.Names, name) ||
		slices.ContainsFunc(s.Prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// filter returns the server-side filter, or "" if it would exclude nothing or be too long. Every reply is filtered
// again locally, so "" costs more pages but gives the same result.
func (s Selector) filter() string {
	if slices.Contains(s.Prefixes, "") {
		return ""
	}
	var terms []string
	for _, prefix := range s.Prefixes {
		terms = append(terms, literal(prefix)+".*")
	}
	for _, name := range s.Names {
		terms = append(terms, literal(name))
	}
	filter := `name eq "(` + strings.Join(terms, "|") + `)"`
	if len(terms) == 1 {
		filter = "name eq " + terms[0]
	}
	if len(filter) > maxFilterBytes {
		return ""
	}
	return filter
}

var invalidCharacter = regexp.MustCompile(`[^-a-z0-9]`)

// literal keeps text from acting as filter syntax. GCE documents no escapes for its quoted strings, so each
// character that is invalid in a name becomes an underscore, which matches no name either.
func literal(text string) string { return invalidCharacter.ReplaceAllString(text, "_") }
