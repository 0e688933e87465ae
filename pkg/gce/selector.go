package gce

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// maxFilterBytes is the longest filter that we send: half of what GCE accepts.
	maxFilterBytes = 2048
	// maxFilters is the most lists that one selector is split into.
	maxFilters = 8
)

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

// filters returns the server-side filter of each list that the selector takes. That is the one filter "" if
// nothing would be excluded, or if it would take too many lists. Every reply is filtered again locally, so ""
// costs more pages but gives the same result.
func (s Selector) filters() (filters []string) {
	terms := slices.Concat(mapEach(s.Prefixes, func(prefix string) string { return literal(prefix) + ".*" }), mapEach(s.Names, literal))
	first, length := 0, 0
	for i, term := range terms {
		if i > first && len(anyOf(nil))+length+len(term) > maxFilterBytes {
			filters, first, length = append(filters, anyOf(terms[first:i])), i, 0
		}
		length += len(term + "|")
	}
	filters = append(filters, anyOf(terms[first:]))
	tooLong := slices.ContainsFunc(filters, func(filter string) bool { return len(filter) > maxFilterBytes })
	if slices.Contains(s.Prefixes, "") || len(filters) > maxFilters || tooLong {
		return []string{""}
	}
	return filters
}

func anyOf(terms []string) string {
	if len(terms) == 1 {
		return "name eq " + terms[0]
	}
	return `name eq "(` + strings.Join(terms, "|") + `)"`
}

var invalidCharacter = regexp.MustCompile(`[^-a-z0-9]`)

// literal keeps text from acting as filter syntax. GCE documents no escapes for its quoted strings, so each
// character that is invalid in a name becomes an underscore, which matches no name either.
func literal(text string) string { return invalidCharacter.ReplaceAllString(text, "_") }
