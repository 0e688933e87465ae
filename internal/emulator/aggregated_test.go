package emulator

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
)

// gcloudQuery is what "gcloud compute instances list" sends.
const gcloudQuery = "?alt=json&includeAllScopes=True&maxResults=500&returnPartialSuccess=True"

// byScope gives each scope's VMs, or else its warning.
func byScope(list *compute.InstanceAggregatedList) map[string][]string {
	scopes := map[string][]string{}
	for name, scoped := range list.Items {
		scopes[name] = namesOf(scoped.Instances)
		if scoped.Warning != nil {
			scopes[name] = append(scopes[name], scoped.Warning.Code)
		}
	}
	return scopes
}

func (w world) listAsGcloud() (list *compute.InstanceAggregatedList) {
	status, body := w.raw(http.MethodGet, "projects/proj/aggregated/instances"+gcloudQuery, "")
	equal(w.t, "status", status, http.StatusOK)
	check(w.t, json.Unmarshal(body, &list))
	return list
}

func TestAnAggregatedListNamesEmptyAndUnreachableScopes(t *testing.T) {
	const none = "NO_RESULTS_ON_PAGE"
	inBubble(t, Config{Zones: []string{zoneA, zoneB}}, func(t *testing.T, w world) {
		w.addVMs(zoneA, "a", "b")
		equal(t, "the scopes of VMs", byScope(must(w.sdk.Instances.AggregatedList(proj).Do())),
			map[string][]string{"zones/" + zoneA: {"a", "b"}, "zones/" + zoneB: {none}})

		w.addVMs(zoneB, "c")
		w.Inject(Fault{Unreachable: zoneA})
		list := w.listAsGcloud()
		equal(t, "all scopes", byScope(list), map[string][]string{
			"zones/" + zoneA: {"UNREACHABLE"}, "zones/" + zoneB: {"c"}, "regions/" + region: {none}, "global": {none},
		})
		equal(t, "unreachables", list.Unreachables, []string{"zones/" + zoneA})
		equal(t, "without returnPartialSuccess", outcome(w.sdk.Instances.AggregatedList(proj).Do()), "503 backendError")
	})
}

func TestAnAggregatedListIsPagedFilteredAndMasked(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		w.addVMs(zoneA, "a", "other", "z")
		w.addVMs(zoneB, "a", "b")
		var pages [][]string
		call := w.sdk.Instances.AggregatedList(proj).MaxResults(3).Filter("name ne other")
		call.Fields(googleapi.Field("nextPageToken,items/*/instances(name)"))
		check(t, call.Pages(t.Context(), func(page *compute.InstanceAggregatedList) error {
			vms := slices.Concat(page.Items["zones/"+zoneA].Instances, page.Items["zones/"+zoneB].Instances)
			equal(t, "a field outside the mask", vms[0].Status, "")
			pages = append(pages, namesOf(vms))
			return nil
		}))
		equal(t, "pages", pages, [][]string{{"a", "z", "a"}, {"b"}})
	})
}

func TestOperationsAreListedByScopeAndCanBeFiltered(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		must(w.insertPool("done").Do())
		w.SetLatency(Latency{Operation: time.Minute})
		must(w.insertPool("running").Do())
		must(w.sdk.Firewalls.Insert(proj, firewall("f")).Do())
		must(w.sdk.InstanceGroups.Insert(proj, zoneA, &compute.InstanceGroup{Name: "g"}).Do())
		targets := func(operations []*compute.Operation) (names []string) {
			for _, op := range operations {
				names = append(names, lastSegment(op.TargetLink))
			}
			return names
		}
		regional := w.sdk.RegionOperations.List(proj, region)
		equal(t, "regional", targets(must(regional.Do()).Items), []string{"done", "running"})
		equal(t, "unfinished", targets(must(regional.Filter("status != DONE").Do()).Items), []string{"running"})
		equal(t, "global", targets(must(w.sdk.GlobalOperations.List(proj).Do()).Items), []string{"f"})
		equal(t, "zonal", targets(must(w.sdk.ZoneOperations.List(proj, zoneA).Do()).Items), []string{"g"})
		all := must(w.sdk.GlobalOperations.AggregatedList(proj).Filter("targetLink eq .*/(g|done)").Do())
		equal(t, "aggregated", targets(append(all.Items["zones/"+zoneA].Operations, all.Items["regions/"+region].Operations...)),
			[]string{"g", "done"})
	})
}
