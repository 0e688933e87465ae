package emulator

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
)

var requiredPermission = regexp.MustCompile(`^Required 'compute\.([\w.]+)' permission for 'projects/([a-z]+)`)

// needed grants what a call is refused for until it passes, and returns those grants.
func (w world) needed(call func() error) string {
	w.t.Helper()
	grants := Grants{proj: nil}
	var granted []string
	for {
		w.SetGrants(grants)
		err := call()
		refusal, ok := errors.AsType[*googleapi.Error](err)
		if !ok || refusal.Code != 403 {
			check(w.t, err)
			return strings.Join(granted, ", ")
		}
		parts := requiredPermission.FindStringSubmatch(refusal.Message)
		if parts == nil || slices.Contains(grants[parts[2]], "compute."+parts[1]) {
			w.t.Fatalf("refused with %q after granting %v", refusal.Message, granted)
		}
		grants[parts[2]] = append(grants[parts[2]], "compute."+parts[1])
		granted = append(granted, strings.TrimPrefix(parts[2]+" "+parts[1], proj+" "))
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestACallNeedsPermissionsOnItsTargetAndOnWhatItRefersTo(t *testing.T) {
	const hostSubnet = "projects/host/" + inRegion + "subnetworks/sub"
	withBackends(t, Config{NetworkProject: "host"}, func(t *testing.T, w world) {
		w.addVMs(zoneA, "vm")
		w.putGroups("g")
		check(t, w.HTTPHealthChecks.Put(&compute.HttpHealthCheck{Name: "x"}))
		check(t, w.Addresses.Put(&compute.Address{Name: "public"}, &compute.Address{Name: "idle", AddressType: internal}))
		check(t, w.Addresses.Put(&compute.Address{Name: "private", AddressType: internal}))
		check(t, w.Firewalls.In("host").Put(firewall("old")))
		api := w.sdk
		pool := &compute.TargetPool{
			Name: "p", Instances: []string{"zones/" + zoneA + "/instances/vm"}, HealthChecks: []string{"global/httpHealthChecks/x"},
		}
		member := &compute.InstanceGroupsAddInstancesRequest{Instances: refs(zoneA, "vm")}
		address := with(internalAddress("", ""), func(a *compute.Address) { a.Subnetwork = hostSubnet })
		rule := with(internalRule("inner", "private", "80"), func(r *compute.ForwardingRule) { r.Subnetwork = hostSubnet })
		for want, call := range map[string]func() error{
			"instances.list": func() error { return errOf(api.Instances.AggregatedList(proj).Do()) },
			"disks.list":     func() error { return errOf(api.RegionDisks.List(proj, region).Do()) },
			"healthChecks.update, healthChecks.get": func() error {
				return errOf(api.HealthChecks.Patch(proj, "x", &compute.HealthCheck{}).Do())
			},
			"targetPools.create, instances.use, httpHealthChecks.useReadOnly": func() error {
				return errOf(api.TargetPools.Insert(proj, region, pool).Do())
			},
			"instanceGroups.update, instances.use": func() error {
				return errOf(api.InstanceGroups.AddInstances(proj, zoneA, "g", member).Do())
			},
			"regionBackendServices.create, healthChecks.useReadOnly, instanceGroups.use": func() error {
				return errOf(api.RegionBackendServices.Insert(proj, region, service("s", "g")).Do())
			},
			"addresses.createInternal, host subnetworks.use": func() error {
				return errOf(api.Addresses.Insert(proj, region, address).Do())
			},
			"addresses.deleteInternal": func() error { return errOf(api.Addresses.Delete(proj, region, "idle").Do()) },
			"forwardingRules.create, targetPools.use, addresses.use": func() error {
				return errOf(api.ForwardingRules.Insert(proj, region, externalRule("outer", "public", "80")).Do())
			},
			"forwardingRules.create, regionBackendServices.use, host subnetworks.use, addresses.useInternal": func() error {
				return errOf(api.ForwardingRules.Insert(proj, region, rule).Do())
			},
			"host firewalls.delete, host networks.updatePolicy": func() error {
				return errOf(api.Firewalls.Delete("host", "old").Do())
			},
			"host routes.create, host networks.updatePolicy": func() error {
				return errOf(api.Routes.Insert("host", routeByIP("r", "100.64.0.0/24", "10.0.0.2")).Do())
			},
		} {
			equal(t, "permissions", w.needed(call), want)
		}
	})
}

func TestARoleGrantsExactlyItsPermissions(t *testing.T) {
	inBubble(t, Config{NetworkProject: "host", OtherProjects: []string{"other"}}, func(t *testing.T, w world) {
		const forbidden = "403 forbidden"
		remote := NewRemote(URL, w.Client())
		get := func(project string) string { return outcome(w.sdk.Instances.Get(project, zoneA, "vm").Do()) }
		check(t, remote.GrantRole(t.Context(), []byte("title: t\nincludedPermissions:\n  - compute.instances.get # why\n")))
		equal(t, "gets", []string{get(proj), get("host"), get("other")}, []string{missing, missing, forbidden})
		equal(t, "a list", outcome(w.sdk.Instances.List(proj, zoneA).Do()), forbidden)
		for _, bad := range []string{"title: t", "includedPermissions: 3"} {
			if remote.GrantRole(t.Context(), []byte(bad)) == nil {
				t.Errorf("the role %q was accepted", bad)
			}
		}
		check(t, remote.SetGrants(t.Context(), nil))
		equal(t, "a list with IAM off", outcome(w.sdk.Instances.List(proj, zoneA).Do()), "ok")
	})
}
