package reference

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// standard matches the flags that Kubernetes' libraries declare and describe.
var standard = regexp.MustCompile(`^(authentication-|authorization-|requestheader-|client-ca-|tls-|cert-dir|bind-address|permit-|(disable-)?http2-|leader-elect)`)

func (p *page) flags(root *cobra.Command) {
	p.paragraph("## Flags")
	p.command(root, func(f *pflag.Flag) bool { return !standard.MatchString(f.Name) })
	for _, sub := range root.Commands() {
		if sub.IsAvailableCommand() && sub.HasFlags() {
			p.command(sub, func(f *pflag.Flag) bool { return root.Flags().Lookup(f.Name) == nil })
			p.paragraph("It also takes every flag of `" + root.Name() + "`.")
		}
	}
	p.standardFlags(root)
	p.hiddenFlags(root)
}

func (p *page) command(cmd *cobra.Command, own func(*pflag.Flag) bool) {
	p.paragraph("### " + cmd.CommandPath())
	p.paragraph(plain(cmd.Short) + ".")
	p.table("Flag", "Type", "Default", "Meaning")
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden && own(f) {
			p.row(append(outline(f), plain(f.Usage))...)
		}
	})
}

func (p *page) standardFlags(cmd *cobra.Command) {
	p.paragraph("### Serving and leader election")
	p.paragraph("These mean what they do in Kubernetes' own components, and `reconciler help flags` describes them.")
	p.table("Flag", "Type", "Default")
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden && standard.MatchString(f.Name) {
			p.row(outline(f)...)
		}
	})
}

// outline returns a flag's names, type and default.
func outline(f *pflag.Flag) []string {
	names := []string{"--" + f.Name}
	if f.Shorthand != "" {
		names = append(names, "-"+f.Shorthand)
	}
	return []string{code(names...), f.Value.Type(), code(strings.Trim(f.DefValue, "[]"))}
}

func (p *page) hiddenFlags(cmd *cobra.Command) {
	byUsage := map[string][]string{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			byUsage[f.Usage] = append(byUsage[f.Usage], "--"+f.Name)
		}
	})
	p.paragraph("### Flags of cloud-provider-gcp")
	p.table("Flags", "Meaning")
	for _, usage := range slices.Sorted(maps.Keys(byUsage)) {
		p.row(code(byUsage[usage]...), plain(usage))
	}
}
