// Package prose spells the pieces of a message that people read.
package prose

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Count returns "1 Node" or "2 Nodes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Some joins the first few items, and counts the rest.
func Some(items []string, shown int) string {
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// maxListed is where Change cuts a list short.
const maxListed = 5

// Change returns "sources from A to B". Of two long lists, it shows only the items that differ.
func Change(field string, from, to []string) string {
	if len(from) <= maxListed && len(to) <= maxListed {
		return fmt.Sprintf("%s from %s to %s", field, list(from), list(to))
	}
	had, has := sets.New(from...), sets.New(to...)
	return fmt.Sprintf("%s from %s with %s to %s with %s", field,
		Count(len(from), "item"), list(sets.List(had.Difference(has))),
		Count(len(to), "item"), list(sets.List(has.Difference(had))))
}

func list(items []string) string { return fmt.Sprintf("[%.300s]", Some(items, maxListed)) }

// Line escapes what would let somebody's text start a line or steer the terminal.
func Line(text string) string {
	var line strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}
