package loadbalancers_test

import (
	"net/netip"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

const zoneA = "us-central1-a"

func TestSharedVPCGetsOneEventWithTheCommands(t *testing.T) {
	for name, writesOnly := range map[string]bool{"read-only": true, "no access": false} {
		t.Run(name, func(t *testing.T) {
			runIn(t, emulator.Config{NetworkProject: "host"}, func(w *world) {
				w.GCE.Inject(emulator.Fault{Method: "firewalls.*", Status: 403, WritesOnly: writesOnly})
				w.startWithNodes()
				lb := w.create("web")
				ip := w.ip("web")
				w.Pass(10 * time.Minute)
				w.ExpectEvent("web", "LoadBalancerManualChange", "-node-http-hc --network=net",
					"`gcloud compute firewall-rules create k8s-fw-"+lb+" --network=net "+
						`--description='{"kubernetes.io/service-name":"default/web", "kubernetes.io/service-ip":"`+ip+`"}' `+
						"--allow=tcp:80 --source-ranges=0.0.0.0/0 --target-tags=pool --priority=1000 --destination-ranges="+ip+" --project=host;")
				expect(w, "IP", w.rule(lb).IPAddress, ip)
				expect(w, "at most one attempt at each rule", w.GCE.Counts().Of("firewalls.insert", "") <= 2, true)

				w.remove("web")
				w.Pass(2 * time.Minute)
				expect(w, "the Service", w.service("web"), nil)
				w.expectLeft()
			})
		})
	}
}

func TestSharedVPCIsToldWhichRulesToDelete(t *testing.T) {
	runIn(t, emulator.Config{NetworkProject: "host"}, func(w *world) {
		w.startWithNodes()
		lb := w.create("db", internal)
		w.expectServed("db")
		w.GCE.Inject(emulator.Fault{Method: "firewalls.*", Status: 403, WritesOnly: true})
		w.remove("db")
		w.Pass(settle)
		w.ExpectEvent("db", "LoadBalancerManualChange", "delete k8s-fw-"+lb+" --project=host; ", "-node-hc --project=host`")
		expect(w, "the Service", w.service("db"), nil)
	})
}

func TestAPolicyAgainstOneFirewallRuleDoesNotStopTheOthersOnASharedVPC(t *testing.T) {
	runIn(t, emulator.Config{NetworkProject: "host", Policy: emulator.Policy{NoOpenFirewalls: true}}, func(w *world) {
		w.startWithNodes()
		w.create("open")
		w.create("narrow", sourceRanges("192.0.2.0/24"))
		w.expectServed("narrow")
		w.ExpectEvent("open", "SyncLoadBalancerFailed", "Constraint")
		expect(w, "requests to the administrator", len(w.Events("LoadBalancerManualChange")), 0)
	})
}

func TestForbiddenFirewallInOurOwnProjectIsAFailure(t *testing.T) {
	run(t, func(w *world) {
		w.GCE.Inject(emulator.Fault{Method: "firewalls.*", Status: 403})
		w.startWithNodes()
		w.create("web")
		w.expectProblem("web", "GCEError", "firewalls.list")
		expect(w, "IP", w.ip("web"), "")
	})
}

func TestUnmanagedFirewallsCostNoCall(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.opts.SkipFirewalls = true
		w.startWithNodes()
		w.create("web", kind)
		w.change("web", local)
		w.expectServed("web")
		w.remove("web")
		w.Pass(settle)
		w.expectLeft()
		expect(w, "firewall calls", w.GCE.Counts().Of("firewalls.*", ""), 0)
	})
}

func TestProbesAreSettable(t *testing.T) {
	run(t, func(w *world) {
		w.AddIncumbentNodes()
		w.opts.CheckPort, w.opts.CheckPath, w.opts.CheckSources = 9879, "/ready", []netip.Prefix{netip.MustParsePrefix("177.222.80.0/23")}
		w.start()
		w.create("db", internal)
		check, firewall := w.GCE.HealthChecks.List("")[0].HttpHealthCheck, w.GCE.Firewalls.Get("", "k8s-0123456789abcdef-node-hc")
		expect(w, "port", check.Port, 9879)
		expect(w, "probes", slices.Concat([]string{check.RequestPath}, firewall.Allowed[0].Ports, firewall.SourceRanges), []string{"/ready", "9879", "177.222.80.0/23"})
	})
}

// addOnSubnet adds a Node on a second subnet.
func (w *world) addOnSubnet(name string) {
	w.Must(w.GCE.Subnetworks.Put(&compute.Subnetwork{Name: "control", IpCidrRange: "172.16.0.0/24"}))
	vm := emulator.VM{Name: name, Zone: zoneA, Tags: []string{"master"}}
	instance := vm.Instance()
	instance.NetworkInterfaces[0].Subnetwork = emulator.LinkPrefix + "projects/proj/regions/us-central1/subnetworks/control"
	w.Must(w.GCE.Instances.Put(instance))
	w.AddSettledNodes(vm)
}

func TestInternalSubnetComesFromTheNodesOnlyIfTheyAgree(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		expect(w, "subnet", path.Base(w.rule(w.create("db", internal)).Subnetwork), "sub")
		w.addOnSubnet("master-0")
		w.Pass(settle)
		w.create("cache", internal)
		w.expectProblem("cache", "InvalidConfiguration", "several subnets", "subnetwork-name")
		w.expectServed("db")
	})
}

func TestANewGroupIsABackendBeforeItHasMembers(t *testing.T) {
	run(t, func(w *world) {
		w.GCE.Inject(emulator.Fault{Method: "instanceGroups.addInstances", Status: 503})
		w.startWithNodes()
		expect(w, "has a backend service", w.GCE.BackendServices.Get("", w.create("db", internal)) != nil, true)
	})
}

func TestInstallersGroupsServeAsBackendsUnedited(t *testing.T) {
	run(t, func(w *world) {
		w.opts.BorrowedGroupPrefix, w.Cluster.Subnetwork = "infra", "sub"
		w.addOnSubnet("master-0")
		w.Must(w.GCE.InstanceGroups.Put(&compute.InstanceGroup{Name: "infra-master", Zone: zoneA}, &compute.InstanceGroup{Name: "infra-bootstrap", Zone: zoneA}))
		w.Must(w.GCE.SetGroupMembers(zoneA, "infra-master", "master-0"))
		w.AddSettledNodes(w.AddVMs("pool", 2, zoneA)...)
		w.start()
		var groups []string
		for _, backend := range w.GCE.BackendServices.Get("", w.create("db", internal)).Backends {
			groups = append(groups, strings.Split(path.Base(backend.Group), "--")[0])
		}
		expect(w, "backends", groups, []string{"infra-master", "k8s-ig"})
		w.expectServed("db")
		w.remove("db")
		w.Pass(settle)
		w.expectLeft("instanceGroups/infra-master", "instanceGroups/infra-bootstrap")
	})
}

func TestGroupsOfAnotherControllerAreOnlyRead(t *testing.T) {
	run(t, func(w *world) {
		w.opts.SkipGroups = true
		w.AddIncumbentNodes()
		w.Must(w.GCE.InstanceGroups.Put(&compute.InstanceGroup{Name: "k8s-ig--0123456789abcdef-1", Zone: zoneA}))
		w.Must(w.GCE.SetGroupMembers(zoneA, "k8s-ig--0123456789abcdef-1", "ref-pool-00000"))
		w.start()
		expect(w, "backends", len(w.GCE.BackendServices.Get("", w.create("db", internal)).Backends), 1)
		w.expectServed("db")
		w.remove("db")
		w.Pass(settle)
		w.expectLeft("instanceGroups/k8s-ig--0123456789abcdef-1")
	})
}

func TestBackendsFollowNodesFromZoneToZone(t *testing.T) {
	run(t, func(w *world) {
		old := w.AddSettledNodes(w.AddVMs("old", 1, zoneA)...)
		w.start()
		lb := w.create("db", internal)
		w.AddSettledNodes(w.AddVMs("new", 1, "us-central1-b")...)
		w.DeleteNode(old[0].Name)
		w.Pass(testbed.Refresh)
		backends := w.GCE.BackendServices.Get("", lb).Backends
		expect(w, "one backend, in zone b", len(backends) == 1 && strings.Contains(backends[0].Group, "/us-central1-b/"), true)
		w.remove("db")
		w.Pass(settle)
		w.expectLeft()
	})
}

func TestLegacyNetworkHasNoSubnetToChoose(t *testing.T) {
	runIn(t, emulator.Config{LegacyNetwork: true}, func(w *world) {
		w.startWithNodes()
		lb := w.create("db", internal, annotate(globalAccess, "true"))
		w.ExpectEvent("db", "ILBOptionsIgnored")
		ip := w.ip("db")
		w.change("db", ports(tcp(5432)), annotate(globalAccess, ""))
		expect(w, "IP", w.expectServed("db"), ip)
		expect(w, "ports", w.rule(lb).Ports, []string{"5432"})
	})
}

func TestBothKindsWorkPastAThousandNodesInAZone(t *testing.T) {
	run(t, func(w *world) {
		w.AddSettledNodes(w.AddVMs("pool", 1200, zoneA)...)
		w.start()
		web, db := w.add("web", local), w.create("db", internal, local)
		w.expectServed("web")
		expect(w, "pool members", len(w.GCE.TargetPools.Get("", web).Instances), 1200)
		expect(w, "IP", w.ip("db"), w.rule(db).IPAddress)
		w.expectProblem("db", "BackendLimit", "250")
		w.ExpectEvent("db", "BackendLimit")
	})
}
