package install

import (
	"context"
	"fmt"
	"strings"
	"testing"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

const guardValues = "maxAttachedVolumes=2,attachGuard.enabled=true,attachGuard.failurePolicy=Fail"

// The API server reaches the guard as it would anywhere: by its Service, through kube-proxy, with the chart's certificate.
func TestAttachGuardThatFailsClosed(t *testing.T) {
	s := newScenario(t)
	s.install(chart, guardValues)
	s.eventually(s.guardAdmits("disk-1"), s.guardAdmits("disk-2"), s.guardRefusesMore())

	t.Log("with no replica, no persistent disk is attached, but another driver's volume is")
	s.helm("upgrade", release, chart, "--reuse-values", "--set=replicas=0")
	otherNode := s.VMs[1].Name
	s.eventually(s.replicasReady(0), s.attachFails("disk-3", otherNode, "failed calling webhook"))
	_, err := s.Kube.StorageV1().VolumeAttachments().Create(s.ctx, &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: "share"},
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: "nfs.csi.k8s.io", NodeName: otherNode, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("share")},
		},
	}, metav1.CreateOptions{})
	s.must(err)

	t.Log("the closed webhook does not keep its own replicas from starting")
	s.helm("upgrade", release, chart, "--wait", "--reuse-values", "--set=replicas=2")
	s.eventually(s.guardRefusesMore())
	s.eventually(func(ctx context.Context) error { return s.CreateAttachment(ctx, "disk-3", otherNode) })

	t.Log("uninstalling takes the webhook away")
	s.uninstall()
	s.eventually(s.guardAdmits("disk-4"))
}

// guardAdmits attaches a disk to the first Node. It fails until kube-proxy has routed the guard's Service.
func (s *scenario) guardAdmits(disk string) harness.Check {
	return func(ctx context.Context) error { return s.CreateAttachment(ctx, disk, s.VMs[0].Name) }
}

func (s *scenario) guardRefusesMore() harness.Check {
	return s.attachFails("disk-3", s.VMs[0].Name, "is at its limit of 2")
}

func (s *scenario) attachFails(disk, node, words string) harness.Check {
	return func(ctx context.Context) error {
		err := s.CreateAttachment(ctx, disk, node, metav1.DryRunAll)
		if got := fmt.Sprint(err); !strings.Contains(got, words) {
			return fmt.Errorf("attaching %s to %s gives %s, want an error with %q", disk, node, got, words)
		}
		return nil
	}
}
