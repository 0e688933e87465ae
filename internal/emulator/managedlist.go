package emulator

import (
	"math"
	"reflect"

	compute "google.golang.org/api/compute/v1"
)

type managedPage = compute.InstanceGroupManagersListManagedInstancesResponse

func managedListRoute(r route) route {
	return listRoute[compute.ManagedInstance](r).reads(reflect.TypeFor[managedPage]())
}

func (e *Emulator) listManagedInstances(c *call) ([]byte, error) {
	records, paged, err := e.managedRecords(c.key)
	if err != nil {
		return nil, err
	}
	q, err := parseManagedQuery(c, paged)
	if err != nil {
		return nil, err
	}
	items, token, _ := selectPage(q, records)
	if paged && c.fault.EmptyPage {
		items, token = nil, q.token(q.after)
	}
	c.items = len(items)
	return renderPage(render(&managedPage{NextPageToken: token}, c.mask), "managedInstances", items, c.mask), nil
}

func parseManagedQuery(c *call, paged bool) (listQuery, error) {
	if !paged {
		c.query.Del("maxResults")
		c.query.Del("pageToken")
	}
	q, err := parseListQuery[compute.ManagedInstance](c)
	if !paged {
		q.size = math.MaxInt
	}
	if q.orderBy != "" {
		err = invalid("orderBy", q.orderBy, "This method cannot sort.")
	}
	return q, err
}

func (e *Emulator) managedRecords(k key) (records []*record[compute.ManagedInstance], paged bool, err error) {
	defer e.Instances.lock()()
	g, err := e.managedGroup(k)
	if err != nil {
		return nil, false, err
	}
	records = make([]*record[compute.ManagedInstance], len(g.members))
	for i, m := range g.members {
		if m.listed == nil {
			m.listed = &record[compute.ManagedInstance]{name: m.key.name, value: e.describe(m)}
		}
		records[i] = m.listed
	}
	return records, g.manager().ListManagedInstancesResults == paginated, nil
}

func (e *Emulator) describe(m *member) *compute.ManagedInstance {
	out := &compute.ManagedInstance{Name: m.key.name, Instance: m.key.link(), CurrentAction: actionNames[m.action()]}
	if !m.created && m.group.key.scope == regional && e.answers.PlaceholdersLackURLs {
		out.Instance = ""
	}
	if m.vm != nil {
		out.Id, out.InstanceStatus = m.vm.Id, m.vm.Status
	}
	if m.failure.code != "" {
		out.LastAttempt = &compute.ManagedInstanceLastAttempt{Errors: &compute.ManagedInstanceLastAttemptErrors{
			Errors: []*compute.ManagedInstanceLastAttemptErrorsErrors{{Code: m.failure.code, Message: m.failure.message}},
		}}
	}
	return out
}
