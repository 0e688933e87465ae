package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
)

// largestFloor is the most Nodes whose floor is worth the time that it takes.
const largestFloor = 5000

func (s *stage) watchNodes() (err error) {
	s.nodes, err = follow(s.ctx, coreinformers.NewNodeInformer(s.Kube, 0, nil), func(node *corev1.Node) (string, bool) {
		return node.Name, !nodevm.Uninitialized(node) && len(node.Status.Addresses) > 1
	})
	return err
}

func (s *stage) createVMs(prefix string, count int, age time.Duration) ([]harness.VM, error) {
	vms := s.NewVMs(prefix, count)
	for i := range vms {
		vms[i].Age = age
	}
	for chunk := range slices.Chunk(vms, 500) {
		if err := s.CreateVMs(s.ctx, chunk...); err != nil {
			return nil, err
		}
	}
	return vms, nil
}

func (s *stage) createNode(ctx context.Context, node *corev1.Node) error {
	_, err := s.Kube.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	return err
}

func (s *stage) register(ctx context.Context, vm harness.VM) error {
	s.nodes.begin(vm.Name)
	return s.createNode(ctx, newNode(vm))
}

// boot makes a VM that is as new as its Node.
func (s *stage) boot(ctx context.Context, vm harness.VM) error {
	return errors.Join(s.CreateVMs(ctx, vm), s.register(ctx, vm))
}

// addSettled gives the cluster Nodes that need nothing, among VMs that are not its own.
func (s *stage) addSettled(count, strangers int, edit func(int, *corev1.Node)) (err error) {
	if _, err = s.createVMs("stranger-", strangers, time.Hour); err != nil {
		return err
	}
	if s.vms, err = s.createVMs(harness.NodePrefix, count, time.Hour); err != nil {
		return err
	}
	nodes := make([]*corev1.Node, count)
	for i, vm := range s.vms {
		if nodes[i] = settledNode(vm); edit != nil {
			edit(i, nodes[i])
		}
	}
	return harness.Each(s.ctx, nodes, s.createNode)
}

// measureJoin is for a scenario in which Nodes are all that changes.
func (s *stage) measureJoin(scenario string, least floor, act func() error) error {
	return s.measure(scenario, least, func(r *result) error {
		defer func() { r.P50, r.P99 = s.nodes.drain() }()
		return s.clock(r, act, s.nodes.allServed)
	})
}

func (s *stage) join(count, strangers int) func() error {
	return func() error {
		seconds, err := s.joinFloor(count)
		if err != nil {
			return err
		}
		if err := s.inTurn(func() error { return s.addSettled(0, strangers, nil) }, s.settle); err != nil {
			return err
		}
		if s.vms, err = s.createVMs(harness.NodePrefix, count, 0); err != nil {
			return err
		}
		scenario := "join " + thousands(count)
		if strangers > 2000 {
			scenario += " among " + thousands(strangers)
		}
		return s.measureJoin(scenario, floor{Reads: pages(count), Seconds: seconds, APIWrites: float64(2 * count)},
			func() error { return harness.Each(s.ctx, s.vms, s.register) })
	}
}

// joinFloor times the same Nodes and their two patches with no controller and no GCE, and removes them again.
func (s *stage) joinFloor(count int) (seconds float64, err error) {
	if count > largestFloor || s.story.realistic {
		return 0, nil
	}
	vms, client := s.NewVMs("floor-", count), s.Kube.CoreV1().Nodes()
	var r result
	err = s.clock(&r, func() error {
		return harness.Each(s.ctx, vms, func(ctx context.Context, vm harness.VM) error {
			added := initialised(vm)
			addresses, _ := json.Marshal(added.Status.Addresses)
			labels, _ := json.Marshal(added.Labels)
			return s.inTurn(func() error { return s.register(ctx, vm) },
				func() error {
					return s.patchNode(ctx, vm, fmt.Sprintf(`{"status":{"addresses":%s}}`, addresses), "status")
				},
				func() error {
					return s.patchNode(ctx, vm, fmt.Sprintf(`{"metadata":{"labels":%s},"spec":{"providerID":%q,"taints":null}}`, labels, added.Spec.ProviderID))
				})
		})
	}, s.nodes.allServed)
	s.nodes.drain()
	return r.Seconds, errors.Join(err, harness.Each(s.ctx, vms, func(ctx context.Context, vm harness.VM) error {
		return client.Delete(ctx, vm.Name, metav1.DeleteOptions{})
	}))
}

func (s *stage) patchNode(ctx context.Context, vm harness.VM, patch string, subresource ...string) error {
	_, err := s.Kube.CoreV1().Nodes().Patch(ctx, vm.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	return err
}

func isIdle(scenario string) bool { return strings.HasPrefix(scenario, "idle") }

func (s *stage) idle() error { return s.idleAs("idle " + thousands(len(s.vms))) }

func (s *stage) idleAs(scenario string) error {
	if s.settings.idle == 0 {
		return nil
	}
	setReady := func(status corev1.ConditionStatus) func() error {
		return func() error {
			err := harness.Each(s.ctx, s.vms[:len(s.vms)/20], func(ctx context.Context, vm harness.VM) error { return s.SetReady(ctx, vm.Name, status) })
			// The prompt look at a Node that has just turned NotReady is not idling.
			return errors.Join(err, s.sleep(10*time.Second))
		}
	}
	return s.inTurn(setReady(corev1.ConditionFalse), func() error { return s.watchIdle(scenario) }, setReady(corev1.ConditionTrue))
}

func (s *stage) watchIdle(scenario string) error {
	return s.measure(scenario, floor{Reads: pages(len(s.vms))}, func(*result) error { return s.sleep(s.settings.idle) })
}

func (s *stage) trickle() error {
	late := s.NewVMs(harness.NodePrefix, 300)
	return s.measureJoin("trickle", floor{Seconds: 30, APIWrites: 600}, func() error { return harness.Paced(s.ctx, late, 10, s.boot) })
}

// booting registers each Node half a minute after its VM has appeared, as a real kubelet does.
func (s *stage) booting() error {
	const count, perSecond, bootTime = 600, 10, 30 * time.Second
	late := s.NewVMs(harness.NodePrefix, count)
	return s.measureJoin("booting", floor{Seconds: count/perSecond + bootTime.Seconds(), APIWrites: 2 * count}, func() error {
		return harness.Paced(s.ctx, late, perSecond, func(ctx context.Context, vm harness.VM) error {
			return errors.Join(s.CreateVMs(ctx, vm), harness.Sleep(ctx, bootTime), s.register(ctx, vm))
		})
	})
}

// settled starts the contender on a cluster of so many Nodes that need nothing.
func (s *stage) settled(count int) func() error {
	return func() error {
		return s.inTurn(func() error { return s.addSettled(count, 2000, nil) }, s.settle)
	}
}

func (s *stage) loneNode() error {
	vm := s.NewVMs(harness.NodePrefix, 1)[0]
	return s.inTurn(func() error { return s.sleep(3 * time.Second) }, func() error {
		return s.measureJoin("a lone Node", floor{Reads: 1, Seconds: 0.03, APIWrites: 2}, func() error { return s.boot(s.ctx, vm) })
	})
}

func (s *stage) strayNode() error {
	if s.settings.idle == 0 {
		return nil
	}
	vm := s.NewVMs("outlier-", 1)[0]
	return s.inTurn(
		func() error { return s.boot(s.ctx, vm) },
		func() error { return s.until(s.nodes.allServed, s.Quiet()) },
		func() error { return s.watchIdle("idle 1,000 among 20,000, one outside the prefix") })
}
