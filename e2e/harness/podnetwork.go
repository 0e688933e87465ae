package harness

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// NthRange returns the nth /24 of an IPv4 range that is a /16 or larger.
func NthRange(clusterCIDR string, n int) string {
	ip := netip.MustParsePrefix(clusterCIDR).Addr().As4()
	return fmt.Sprintf("%d.%d.%d.0/24", ip[0], int(ip[1])+n/256, n%256)
}

// Ranged checks that every Node has a /24 of its own within clusterCIDR.
func (e *Env) Ranged(clusterCIDR string) Check {
	all := netip.MustParsePrefix(clusterCIDR)
	return func(ctx context.Context) error {
		owners := map[netip.Prefix]string{}
		return e.eachNode(ctx, func(node *corev1.Node) error {
			own, _ := netip.ParsePrefix(node.Spec.PodCIDR)
			if own.Bits() != 24 || !all.Contains(own.Addr()) {
				return fmt.Errorf("has the range %q, want a /24 of %s", node.Spec.PodCIDR, all)
			}
			if other := owners[own]; other != "" {
				return fmt.Errorf("shares %s with %s", own, other)
			}
			owners[own] = node.Name
			return nil
		})
	}
}

// RangesMatch checks that each Node has the range that it came with, or else its VM's alias range, or else none.
func (e *Env) RangesMatch(vms []VM) Check {
	byName := vmsByNode(vms)
	return func(ctx context.Context) error {
		return e.eachNode(ctx, func(node *corev1.Node) error {
			vm := byName[node.Name]
			if want := cmp.Or(vm.PodRange, vm.AliasRange); node.Spec.PodCIDR != want {
				return fmt.Errorf("has the range %q, want %q", node.Spec.PodCIDR, want)
			}
			return nil
		})
	}
}

// NetworkAvailable checks that every Node's NetworkUnavailable condition is False, for one of these reasons.
func (e *Env) NetworkAvailable(reasons ...string) Check {
	return func(ctx context.Context) error {
		return e.eachNode(ctx, func(node *corev1.Node) error { return checkNetworkAvailable(node, reasons...) })
	}
}

// RouteCreated is the reason that the reconciler gives for a network that is available.
const RouteCreated = "RouteCreated"

func checkNetworkAvailable(node *corev1.Node, reasons ...string) error {
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeNetworkUnavailable && c.Status == corev1.ConditionFalse && slices.Contains(reasons, c.Reason)
	}) {
		return fmt.Errorf("has the conditions %v, want NetworkUnavailable to be False for %v", node.Status.Conditions, reasons)
	}
	return nil
}

// Routed checks that every Node's network is available, that a route of
// cloud-provider-gcp's naming leads its range to its VM, and that there is no other route.
// The condition may also have one of pluginReasons, if a network plugin sets it too.
func (e *Env) Routed(clusterName string, vms []VM, pluginReasons ...string) Check {
	reasons := append([]string{RouteCreated}, pluginReasons...)
	byName := vmsByNode(vms)
	return func(ctx context.Context) error {
		var want []string
		err := e.eachNode(ctx, func(node *corev1.Node) error {
			vm := byName[node.Name]
			want = append(want, fmt.Sprintf("%.26s-%s: %s to %s/%s", clusterName, node.UID, node.Spec.PodCIDR, vm.Zone, vm.Name))
			return checkNetworkAvailable(node, reasons...)
		})
		if err != nil {
			return err
		}
		return e.checkRoutes(ctx, want)
	}
}

func (e *Env) checkRoutes(ctx context.Context, want []string) error {
	routes, err := e.GCE.Routes.List(ctx, "")
	if err != nil {
		return err
	}
	var got []string
	for _, route := range routes {
		if route.NextHopInstance != "" {
			zone, _, vm := splitLink(route.NextHopInstance)
			got = append(got, fmt.Sprintf("%s: %s to %s/%s", route.Name, route.DestRange, zone, vm))
		}
	}
	return sameSet("the route table", got, want)
}

func (e *Env) eachNode(ctx context.Context, check func(*corev1.Node) error) error {
	list, err := e.Kube.CoreV1().Nodes().List(ctx, scenarioObjects())
	if err != nil {
		return err
	}
	for i := range list.Items {
		if err := check(&list.Items[i]); err != nil {
			return fmt.Errorf("the Node %s %w", list.Items[i].Name, err)
		}
	}
	return nil
}

func vmsByNode(vms []VM) map[string]VM {
	byName := map[string]VM{}
	for _, vm := range vms {
		byName[vm.NodeName()] = vm
	}
	return byName
}
