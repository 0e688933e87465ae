package emulator

import (
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// lister gives the resources of one scope, such as the zonal disks.
type lister[T any] struct {
	scope scope
	// records is called with the emulator's lock held.
	records func(place) []*record[T]
}

func (s *store[T]) lister() lister[T] { return lister[T]{s.scope, s.visibleRecords} }

func (e *Emulator) serveAggregatedLists() {
	serveAggregated[compute.InstanceAggregatedList](e, "instances", "instances", e.Instances.store.lister())
	serveAggregated[compute.DiskAggregatedList](e, "disks", "disks", e.Disks.store.lister(), e.RegionDisks.store.lister())
	serveAggregated[compute.InstanceGroupAggregatedList](e, "instanceGroups", "instanceGroups", e.InstanceGroups.store.lister())
	serveAggregated[compute.InstanceGroupManagerAggregatedList](e, "instanceGroupManagers", "instanceGroupManagers",
		e.InstanceGroupManagers.store.lister(), e.RegionInstanceGroupManagers.store.lister())
	serveAggregated[compute.TargetPoolAggregatedList](e, "targetPools", "targetPools", e.TargetPools.store.lister())
	serveAggregated[compute.AddressAggregatedList](e, "addresses", "addresses", e.Addresses.store.lister())
	serveAggregated[compute.ForwardingRuleAggregatedList](e, "forwardingRules", "forwardingRules", e.ForwardingRules.store.lister())
	serveAggregated[compute.BackendServiceAggregatedList](e, "backendServices", "backendServices", e.BackendServices.store.lister())
	serveAggregated[compute.HealthChecksAggregatedList](e, "healthChecks", "healthChecks",
		e.HealthChecks.store.lister(), e.RegionHealthChecks.store.lister())
	serveAggregated[compute.NetworkEndpointGroupAggregatedList](e, endpointGroups, endpointGroups, e.EndpointGroups.store.lister())
	serveAggregated[compute.SubnetworkAggregatedList](e, "subnetworks", "subnetworks", e.Subnetworks.store.lister())
	var operations []lister[compute.Operation]
	for _, s := range []scope{zonal, regional, global} {
		operations = append(operations, lister[compute.Operation]{s, e.operations.records})
	}
	serveAggregated[compute.OperationAggregatedList](e, "globalOperations", "operations", operations...)
}

// serveAggregated serves the aggregatedList of resources of type T, whose reply is a List.
func serveAggregated[List, T any](e *Emulator, api, collection string, listers ...lister[T]) {
	r := listRoute[T](route{id: api + ".aggregatedList", verb: http.MethodGet, collection: "aggregated/" + collection})
	r = r.reads(reflect.TypeFor[List]()).takes("includeAllScopes").takes("returnPartialSuccess")
	e.serve(r, func(c *call) ([]byte, error) {
		page, err := readAggregated(e, c, listers)
		if err != nil {
			return nil, err
		}
		return render(aggregatedReply[List](c, collection, page), c.mask), nil
	})
}

// aggregatedPage is one page of an aggregated list. Scopes are named as in
// "zones/us-central1-a".
type aggregatedPage[T any] struct {
	byScope     map[string][]*T // has every scope that the page shows, even an empty one
	unreachable []string
	token       string
}

func readAggregated[T any](e *Emulator, c *call, listers []lister[T]) (page aggregatedPage[T], err error) {
	query, err := parseListQuery[T](c)
	if err != nil {
		return page, err
	}
	allScopes, err := boolParameter(c, "includeAllScopes")
	if err != nil {
		return page, err
	}
	partialSuccess, err := boolParameter(c, "returnPartialSuccess")
	if err != nil {
		return page, err
	}

	page.byScope = map[string][]*T{}
	var records []*record[T]
	for _, p := range e.cfg.places(c.key.project) {
		scopeName := strings.TrimPrefix(p.path(), "projects/"+p.project+"/")
		i := slices.IndexFunc(listers, func(l lister[T]) bool { return l.scope == p.scope })
		if i >= 0 || allScopes {
			page.byScope[scopeName] = nil
		}
		switch {
		case i < 0:
		case c.fault.Unreachable != "" && glob(c.fault.Unreachable, p.location):
			page.unreachable = append(page.unreachable, scopeName)
		default:
			e.mu.Lock()
			for _, r := range listers[i].records(p) {
				records = append(records, &record[T]{name: scopeName + " " + r.name, serial: r.serial, value: r.value})
			}
			e.mu.Unlock()
		}
	}
	if len(page.unreachable) > 0 && !partialSuccess {
		return page, refuse(http.StatusServiceUnavailable, "backendError", "", unreachableMessage(page.unreachable[0]))
	}

	slices.SortFunc(records, byName)
	items, token, discarded := selectPage(query, records)
	for _, r := range items {
		scopeName, _, _ := strings.Cut(r.name, " ")
		page.byScope[scopeName] = append(page.byScope[scopeName], r.value)
	}
	page.token, c.items = token, len(items)
	return page, e.chargeFilter(c.key.place, discarded)
}

// boolParameter takes gcloud's "True" as well as the Go SDK's "true".
func boolParameter(c *call, name string) (bool, error) {
	if !c.query.Has(name) {
		return false, nil
	}
	value, err := strconv.ParseBool(c.query.Get(name))
	if err != nil {
		return false, invalid(name, c.query.Get(name), "Must be true or false.")
	}
	return value, nil
}

func unreachableMessage(scopeName string) string {
	return "The scope '" + scopeName + "' cannot be reached."
}

// aggregatedReply fills in one of the SDK's aggregated lists. They have one shape,
// but each has its own types, and names a scope's resources after its collection.
func aggregatedReply[List, T any](c *call, collection string, page aggregatedPage[T]) *List {
	list, path := new(List), strings.TrimPrefix(c.path, apiPath)
	typeName := reflect.TypeFor[List]().Name()
	field(list, "Kind").SetString("compute#" + strings.ToLower(typeName[:1]) + typeName[1:])
	field(list, "Id").SetString(path)
	field(list, "SelfLink").SetString(LinkPrefix + path)
	field(list, "NextPageToken").SetString(page.token)
	field(list, "Unreachables").Set(reflect.ValueOf(page.unreachable))

	items := field(list, "Items")
	items.Set(reflect.MakeMap(items.Type()))
	resources, _ := fieldByJSONName(items.Type().Elem(), collection)
	for scopeName, values := range page.byScope {
		scoped := reflect.New(items.Type().Elem()).Elem()
		scoped.FieldByIndex(resources.Index).Set(reflect.ValueOf(values))
		switch warning := scoped.FieldByName("Warning"); {
		case slices.Contains(page.unreachable, scopeName):
			setWarning(warning, "UNREACHABLE", unreachableMessage(scopeName))
		case len(values) == 0:
			setWarning(warning, "NO_RESULTS_ON_PAGE", "There are no results for scope '"+scopeName+"' on this page.")
		}
		items.SetMapIndex(reflect.ValueOf(scopeName), scoped)
	}
	return list
}

func setWarning(warning reflect.Value, code, message string) {
	warning.Set(reflect.New(warning.Type().Elem()))
	warning.Elem().FieldByName("Code").SetString(code)
	warning.Elem().FieldByName("Message").SetString(message)
}
