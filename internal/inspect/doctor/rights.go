package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rbac"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
)

// checkRights reports whether everything may be listed, which is all that a plan needs.
func (e *checker) checkRights(ctx context.Context, kube Kube) bool {
	c := e.check("rbac")
	needed := oneVerbEach(e.Rights)
	missing, err := rbac.Missing(ctx, kube, needed)
	if !c.passed(err, "Let the account create SelfSubjectAccessReviews, as the system:basic-user role does.") {
		return false
	}
	mayList := !slices.ContainsFunc(missing, func(r rbac.Rule) bool { return r.Verbs == "list" })
	lack := prose.Count(len(missing), "right")
	switch {
	case !mayList:
		c.add(Problem, "The account lacks "+lack+", and can neither plan nor run the controllers.",
			"Grant these (a plan needs only list), or leave their controllers out with --controllers:", formatRules(missing)...)
	case len(missing) > 0:
		c.add(Warning, "The account can plan, but lacks "+lack+" to run the controllers.",
			"Nothing, if it is meant to be read-only. Otherwise grant these:", formatRules(missing)...)
	default:
		c.ok("The account has the %s that these flags need.", prose.Count(len(needed), "right"))
	}
	return mayList
}

func oneVerbEach(rules []rbac.Rule) (split []rbac.Rule) {
	for _, rule := range rules {
		for verb := range strings.FieldsSeq(rule.Verbs) {
			if rule.Verbs = verb; !slices.Contains(split, rule) {
				split = append(split, rule)
			}
		}
	}
	return split
}

// formatRules joins the verbs of each resource again.
func formatRules(rules []rbac.Rule) (lines []string) {
	verbs := map[rbac.Rule][]string{}
	for _, rule := range rules {
		verb := rule.Verbs
		rule.Verbs = ""
		verbs[rule] = append(verbs[rule], verb)
	}
	for rule, all := range verbs {
		rule.Verbs = strings.Join(all, " ")
		where := "ClusterRole"
		if rule.Namespace != "" {
			where = "Role in " + rule.Namespace
		}
		lines = append(lines, where+": "+rule.String())
	}
	slices.Sort(lines)
	return lines
}
