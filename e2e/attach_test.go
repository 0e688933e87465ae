package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

const (
	attachLimit = 39
	pinnedPods  = 20
	detachTime  = 50 * time.Millisecond
)

func TestGuardHoldsTheLimitWhileAFullNodesPodsAreReplaced(t *testing.T) {
	n := newFullNode(t, true)
	n.replacePods()
	n.eventually(func(context.Context) error {
		if refused := n.reviews("refused"); refused < pinnedPods && n.attacher.Peak() <= attachLimit {
			return fmt.Errorf("%d attachments were refused, want at least %d", refused, pinnedPods)
		}
		return nil
	})
	n.attacher.BeginDetaching()
	n.eventually(n.Attached(n.arriving))

	if peak := n.attacher.Peak(); peak != attachLimit {
		t.Errorf("the Node had %d attachments at once, want %d", peak, attachLimit)
	}
	if failed := n.reviews("failed"); failed > 0 {
		t.Errorf("%d attachments were left to the failure policy", failed)
	}
	for i, replica := range n.replicas {
		if admitted, err := replica.Reviews(n.ctx, "admitted"); err != nil || admitted < attachLimit/2 {
			t.Errorf("replica %d admitted %d attachments, want its share: %v", i+1, admitted, err)
		}
	}
	t.Logf("at most %d attachments, with %d refusals", n.attacher.Peak(), n.reviews("refused"))
}

func TestWithoutTheGuardAttachesOvertakeDetaches(t *testing.T) {
	n := newFullNode(t, false)
	n.replacePods()
	n.eventually(func(context.Context) error {
		if n.attacher.Peak() <= attachLimit {
			return errors.New("the limit holds by itself")
		}
		return nil
	})
	n.attacher.BeginDetaching()
	n.eventually(n.Attached(n.arriving))
	t.Logf("at most %d attachments", n.attacher.Peak())
}

func TestGuardAdmitsExactlyTheLimitOfABurst(t *testing.T) {
	s := newScenario(t)
	vm := s.addNodes(1)[0]
	s.installWithLimit(true)
	s.must(s.CreateAttachment(s.ctx, "dry-run", vm.Name, metav1.DryRunAll))

	var admitted atomic.Int64
	s.must(harness.Each(s.ctx, harness.NewDisks(3*attachLimit), func(ctx context.Context, disk harness.Disk) error {
		err := s.CreateAttachment(ctx, disk.Name, vm.Name)
		if err == nil {
			admitted.Add(1)
		} else if strings.Contains(err.Error(), "is at its limit of 39") {
			return nil
		}
		return err
	}))
	if got := admitted.Load(); got != attachLimit {
		t.Errorf("%d attachments were admitted, want %d", got, attachLimit)
	}
}

func TestUpgradeKeepsTheGuardsCertificate(t *testing.T) {
	s := newScenario(t)
	installed, err := s.RenderChart(s.ctx, "attachGuard.enabled=true")
	s.must(err)
	secrets := s.Kube.CoreV1().Secrets(installed.Secret.Namespace)
	_, err = secrets.Create(s.ctx, &installed.Secret, metav1.CreateOptions{})
	s.must(err)
	defer func() { s.must(secrets.Delete(s.ctx, installed.Secret.Name, metav1.DeleteOptions{})) }()

	upgraded, err := s.RenderChart(s.ctx, "attachGuard.enabled=true")
	s.must(err)
	if len(installed.Secret.Data) == 0 || !maps.EqualFunc(installed.Secret.Data, upgraded.Secret.Data, bytes.Equal) {
		t.Error("the certificate was not kept")
	}
}

// installWithLimit starts a leader and a standby as the chart would.
func (s *scenario) installWithLimit(guarded bool) []*harness.Replica {
	release, err := s.RenderChart(s.ctx, fmt.Sprint("maxAttachedVolumes=", attachLimit), fmt.Sprint("attachGuard.enabled=", guarded))
	s.must(err)
	replicas := []*harness.Replica{s.startLeader(release.Args...), s.startStandby(release.Args...)}
	if guarded {
		s.must(s.ServeGuard(s.ctx, release, replicas...))
	}
	return replicas
}

// fullNode is the cluster's only Node, with as many Pods and disks as its limit allows.
type fullNode struct {
	*scenario
	vm       harness.VM
	arriving []harness.Disk
	replicas []*harness.Replica
	attacher *harness.Attacher
}

func newFullNode(t *testing.T, guarded bool) *fullNode {
	n := &fullNode{scenario: newScenario(t)}
	n.vm = n.addNodes(1)[0]
	n.must(n.RegisterDriver(n.ctx, n.vm, attachLimit))
	n.must(n.StartScheduling())
	n.replicas = n.installWithLimit(guarded)
	n.eventually(n.NodesMatch([]harness.VM{n.vm}))

	disks := harness.NewDisks(2 * attachLimit)
	for i := range disks {
		disks[i].Zone, disks[i].CSI = n.vm.Zone, true
	}
	n.must(harness.Each(n.ctx, disks, n.ClaimVolume))
	var err error
	n.attacher, err = n.StartAttacher(n.ctx, detachTime)
	n.must(err)
	n.createPods(disks[:attachLimit])
	n.eventually(n.Attached(disks[:attachLimit]))
	n.arriving = disks[attachLimit:]
	return n
}

func (n *fullNode) replacePods() {
	n.must(n.DeletePods(n.ctx))
	n.createPods(n.arriving)
}

// createPods pins some Pods to the Node, and leaves the rest to the scheduler.
func (n *fullNode) createPods(disks []harness.Disk) {
	create := func(disks []harness.Disk, node string) {
		n.must(harness.Each(n.ctx, disks, func(ctx context.Context, disk harness.Disk) error { return n.CreatePod(ctx, disk, node) }))
	}
	create(disks[pinnedPods:], "")
	create(disks[:pinnedPods], n.vm.Name)
}

func (n *fullNode) reviews(result string) (total int) {
	for _, replica := range n.replicas {
		count, err := replica.Reviews(n.ctx, result)
		n.must(err)
		total += count
	}
	return total
}
