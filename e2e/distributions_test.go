package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

// Each cluster comes up in its real order: the control plane, the reconciler, the workers and then Services.
func TestADistributionsClusterComesUpUnharmed(t *testing.T) {
	for _, setUp := range setUps() {
		t.Run(setUp.name, func(t *testing.T) {
			s := newScenarioWith(t, harness.EnvOptions{Network: setUp.network})
			s.hastenOperations()
			s.forbidHarmToNodes(setUp.taints())

			controlPlane := s.joinPools(setUp, setUp.controlPlane, 0)
			apiUntouched := s.balanceAPIServer(setUp)
			options := s.optionsOf(setUp)
			replica, err := s.StartReplica(s.ctx, options)
			s.must(err)
			s.bringUp(setUp, controlPlane, controlPlane)
			workers := s.joinPools(setUp, setUp.workers, len(controlPlane))
			vms := slices.Concat(controlPlane, workers)
			s.bringUp(setUp, workers, vms)

			balancers := harness.NewLoadBalancers(1, 1)
			for _, lb := range balancers {
				lb.Tags, lb.OnEndpoints, lb.DualStack = setUp.firewallTags, setUp.dualStack, setUp.dualStack && !lb.Internal
			}
			s.must(harness.Each(s.ctx, balancers, s.CreateService))
			s.eventually(s.LoadBalancersServe(balancers, hostsAmong(vms)))
			if !slices.Contains(options.Args, harness.NoPort) {
				s.must(s.Healthy(replica)(s.ctx))
			}
			s.stop(replica, syscall.SIGTERM)

			s.must(apiUntouched(s.ctx))
			s.expectOthersFieldsKept(setUp, vms)
			s.expectNoWarningsBut(setUp.warnings...)
			if calls := s.calls(); setUp.routePrefix == "" && calls.Of("routes.*", "") > 0 {
				t.Errorf("routes are off, yet GCE had %v", harness.CallsByMethod(calls))
			}
			if !setUp.oneAccount {
				s.expectControllersAccounts(setUp)
				s.expectMissingRulesNamed(replica)
			}
		})
	}
}

// joinPools creates the pools' VMs and registers their Nodes, in a cluster that has some already.
func (s *scenario) joinPools(setUp setUp, pools []harness.Pool, already int) (vms []harness.VM) {
	s.t.Helper()
	for _, pool := range pools {
		pool.Kubelet.AwaitsNetwork = true
		if setUp.plugin.taint != "" {
			pool.Kubelet.Taints = append(slices.Clone(pool.Kubelet.Taints), setUp.plugin.taint)
		}
		created, err := s.CreatePool(s.ctx, pool)
		s.must(err)
		vms = append(vms, created...)
	}
	if setUp.ranges == fromControllerManager {
		for i := range vms {
			// An allocator that cut ranges by itself would start from the first.
			vms[i].PodRange = harness.NthRange(setUp.clusterCIDR, 100+already+i)
		}
	}
	s.must(harness.Each(s.ctx, vms, s.RegisterNode))
	return vms
}

func (s *scenario) balanceAPIServer(setUp setUp) (untouched harness.Check) {
	s.t.Helper()
	if setUp.apiScheme == "" {
		return func(context.Context) error { return nil }
	}
	untouched, err := s.BalanceAPIServer(s.ctx, "api", setUp.apiScheme, setUp.controlPlane)
	s.must(err)
	return untouched
}

// bringUp waits for the reconciler's part in the Nodes that have joined, and plays the parts of the others.
func (s *scenario) bringUp(setUp setUp, joined, all []harness.VM) {
	s.t.Helper()
	s.eventually(s.NodesMatch(all))
	switch setUp.ranges {
	case fromClusterCIDR:
		s.eventually(s.Ranged(setUp.clusterCIDR))
	case fromKopsController:
		s.must(harness.Each(s.ctx, joined, s.giveIPv6Range))
	case fromAliases:
		s.eventually(s.RangesMatch(all), s.NetworkAvailable(harness.RouteCreated, setUp.plugin.reason))
	default:
		s.eventually(s.RangesMatch(all))
	}
	if setUp.routePrefix != "" {
		s.eventually(s.Routed(setUp.routePrefix, all, setUp.plugin.reason))
	}
	for _, vm := range joined {
		s.startPlugin(setUp.plugin, vm.NodeName())
	}
}

// giveIPv6Range does what kops-controller does once a Node has its providerID.
func (s *scenario) giveIPv6Range(ctx context.Context, vm harness.VM) error {
	patch := fmt.Appendf(nil, `{"spec": {"podCIDR": "%s/96", "podCIDRs": ["%[1]s/96"]}}`, vm.IPv6)
	_, err := s.Kube.CoreV1().Nodes().Patch(ctx, vm.NodeName(), types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func (s *scenario) startPlugin(plugin networkPlugin, node string) {
	s.t.Helper()
	if plugin.reason != "" {
		up := corev1.NodeCondition{Type: corev1.NodeNetworkUnavailable, Status: corev1.ConditionFalse, Reason: plugin.reason}
		s.must(s.SetCondition(s.ctx, node, up))
	}
	if !plugin.absent {
		s.must(s.SetReady(s.ctx, node, corev1.ConditionTrue))
	}
}

func hostsAmong(vms []harness.VM) []harness.VM {
	return slices.DeleteFunc(slices.Clone(vms), func(vm harness.VM) bool {
		_, excluded := vm.Kubelet.Labels[corev1.LabelNodeExcludeBalancers]
		return excluded
	})
}

// expectOthersFieldsKept checks the labels and taints that the Nodes came with, and the plugin's condition.
// Cilium puts its reason back whenever it differs, so to replace it would start a fight.
func (s *scenario) expectOthersFieldsKept(setUp setUp, vms []harness.VM) {
	s.t.Helper()
	for _, vm := range vms {
		for _, key := range vm.Kubelet.Taints {
			s.must(s.Tainted(vm.NodeName(), key, true)(s.ctx))
		}
		node, err := s.Kube.CoreV1().Nodes().Get(s.ctx, vm.NodeName(), metav1.GetOptions{})
		s.must(err)
		want := maps.Clone(node.Labels)
		maps.Copy(want, vm.Kubelet.Labels)
		if !maps.Equal(node.Labels, want) {
			s.t.Errorf("the Node %s has the labels %v, want %v", node.Name, node.Labels, want)
		}
	}
	if setUp.plugin.reason != "" {
		s.must(s.NetworkAvailable(setUp.plugin.reason)(s.ctx))
	}
}

func (s *scenario) optionsOf(setUp setUp) harness.ReplicaOptions {
	options := harness.ReplicaOptions{Foreign: true, Args: strings.Fields("--cloud-provider=gce " + setUp.flags), CloudConfig: setUp.conf}
	if !setUp.oneAccount {
		options.Account = harness.DistributionAccount
	}
	if setUp.ownTLSCert {
		options.Args = append(options.Args, s.certificateFlags()...)
	}
	if setUp.credentials != "" {
		options.Env = s.credentialsEnv(setUp.credentials, setUp.noMetadata)
	}
	return options
}

// expectControllersAccounts matters because the Pod's own role would allow most of these writes too.
func (s *scenario) expectControllersAccounts(setUp setUp) {
	s.t.Helper()
	writers := map[string][]string{
		"nodes":           {"node-controller"},
		"nodes/status":    {"node-controller"},
		"services/status": {"service-controller"},
		"configmaps":      {"cloud-provider"},
	}
	if setUp.routePrefix != "" {
		writers["nodes/status"] = []string{"node-controller", "route-controller"}
	}
	if setUp.dualStack {
		writers["configmaps"] = nil // The cluster ID is in the names of the older kinds alone.
	}
	if setUp.addressesComplete {
		writers["nodes/status"] = nil
	}
	got := map[string][]string{}
	for _, write := range s.apiWrites() {
		got[write.Resource] = append(got[write.Resource], write.Account)
	}
	for resource, want := range writers {
		if accounts := slices.Compact(slices.Sorted(slices.Values(got[resource]))); !slices.Equal(accounts, want) {
			s.t.Errorf("%s were written by %v, want %v", resource, accounts, want)
		}
	}
}

func (s *scenario) expectMissingRulesNamed(replica *harness.Replica) {
	s.t.Helper()
	log, err := os.ReadFile(replica.Log)
	s.must(err)
	for controller, resource := range map[string]string{
		"volume-topology-controller": "persistentvolumes",
		"attach-limit-controller":    "csinodes",
		"node-group-controller":      "nodegroups/status",
	} {
		if !slices.ContainsFunc(strings.Split(string(log), "\n"), func(line string) bool {
			return strings.Contains(line, controller) && strings.Contains(line, "resources: ["+resource+"]")
		}) {
			s.t.Errorf("no log line says that %s needs a rule for %s", controller, resource)
		}
	}
}
