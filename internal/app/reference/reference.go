// Package reference generates docs/reference.md from the code. Only tests import it.
package reference

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"
)

const preface = "# Reference\n\n" +
	"Every [flag](#flags), [metric](#metrics) and [Event](#events). This page is generated from the code, by `go test ./internal/app -run Reference -update`.\n"

// Page renders the reference of a command and of the repository's source.
func Page(root *cobra.Command, repository fs.FS) (string, error) {
	metrics, err := findMetrics(repository)
	if err != nil {
		return "", err
	}
	controllers, err := findEvents(repository, eventTable, eventSources...)
	if err != nil {
		return "", err
	}
	var p page
	p.WriteString(preface)
	p.flags(root)
	p.metrics(metrics)
	p.events(controllers)
	return p.String(), nil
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
