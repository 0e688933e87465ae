package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// read is a list that the controllers would make.
type read struct {
	permissions string
	scope       gce.Scope
	// polled means that each refresh of the cache would make it, in the cluster as it is.
	polled bool
	list   func(context.Context) (calls int, err error)

	calls int
	err   error
}

// checkReads tries the lists, which also prices them. Those of VMs are left to checkZones.
func (e *exam) checkReads(ctx context.Context) bool {
	reads := slices.Concat(e.balancerReads(), e.otherReads(), e.groupReads())
	reads = slices.DeleteFunc(reads, func(r *read) bool { return slices.Contains(e.down, r.scope) })
	var running sync.WaitGroup
	for _, r := range reads {
		running.Go(func() { r.calls, r.err = r.list(ctx) })
	}
	running.Wait()
	failed, problems := map[string]bool{}, e.report.Count(Problem)
	for _, r := range reads {
		if r.err != nil && !failed[r.permissions] {
			failed[r.permissions] = true
			e.judge(r)
		} else if r.polled {
			e.poll(r.scope, r.calls)
		}
	}
	if len(failed) == 0 {
		e.check("iam").ok("Every list that was tried is allowed. Permissions to write are not tested.")
	}
	return e.report.Count(Problem) == problems
}

func (e *exam) judge(r *read) {
	if r.permissions == firewallsList && e.networkProject != e.project && errors.Is(r.err, gce.ErrForbidden) {
		e.check("iam").add(Warning, explain(r.err), readFix(r.err, r.permissions, r.scope)+" Or set firewall-rules-management = Disabled in gce.conf, and keep the rules yourself.")
		return
	}
	e.check("iam").passed(r.err, readFix(r.err, r.permissions, r.scope))
}

func readFix(err error, permissions string, scope gce.Scope) string {
	if errors.Is(err, gce.ErrForbidden) {
		return fmt.Sprintf("Grant %s in project %s.", permissions, scope.Project)
	}
	return fmt.Sprintf("Check GCE's status and the read quota of project %s (%s), and try again. A large project may need a longer --timeout.", scope.Project, scope.Location())
}
