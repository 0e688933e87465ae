// Package lenient reads labels and annotations that people type, so that a slip in letter case, stray
// whitespace or a pair of quotes does not silently turn a setting off.
package lenient

import (
	"strings"
)

// Lookup returns the Clean value of a key in any letter case. If there are several spellings, the exact one
// wins, and then the first in sort order.
func Lookup(entries map[string]string, key string) (value string, found bool) {
	if value, found = entries[key]; found {
		return Clean(value), true
	}
	var spelling string
	for typed := range entries {
		if len(typed) == len(key) && strings.EqualFold(typed, key) && (!found || typed < spelling) {
			spelling, found = typed, true
		}
	}
	if !found {
		return "", false
	}
	return Clean(entries[spelling]), true
}

// Clean removes the whitespace and quotes around a value.
func Clean(value string) string { return strings.Trim(value, " \t\r\n\"'") }
