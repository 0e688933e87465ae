package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// useEvents has audit entries delivered without delay, so that times count from the message.
func (s *stage) useEvents() error {
	if s.contender.name == ours {
		s.contender.args = append(s.contender.args, harness.EventsArg)
	}
	return s.GCE.SetLogSink(s.ctx, emulator.LogSink{On: true})
}

// idleOnEvents watches for as long as one slow refresh can take to come round, so that the figure includes one.
func (s *stage) idleOnEvents() error {
	if s.settings.idle == 0 {
		return nil
	}
	s.settings.idle = gcecache.EventsRefresh + gcecache.DefaultRefresh
	// The refresh slows after the first one that follows a successful pull.
	return s.inTurn(func() error { return s.sleep(90 * time.Second) }, func() error { return s.idleAs("idle 5,000, with audit entries") })
}

// noticeDeletion deletes the VM of a Node that has been NotReady for a while.
func (s *stage) noticeDeletion() error {
	vm := s.vms[0]
	gone := func(ctx context.Context) error {
		if _, err := s.Kube.CoreV1().Nodes().Get(ctx, vm.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the Node is still there"), err)
		}
		return nil
	}
	if err := errors.Join(s.SetReady(s.ctx, vm.Name, corev1.ConditionFalse), s.sleep(7*time.Second)); err != nil {
		return err
	}
	return s.measure("noticed, deleted", floor{}, func(r *result) error {
		return s.clock(r, func() error { return s.GCE.Instances.Delete(s.ctx, vm.Zone, vm.Name) }, gone)
	})
}

// noticeReplacement is for us alone. cloud-provider-gcp looks at a Ready Node's VM every five minutes.
func (s *stage) noticeReplacement() error {
	if s.contender.name != ours {
		return nil
	}
	vm := s.vms[1]
	readdressed := func(ctx context.Context) error {
		node, err := s.Kube.CoreV1().Nodes().Get(ctx, vm.Name, metav1.GetOptions{})
		if err == nil && node.Status.Addresses[0].Address != vm.InternalIP {
			return fmt.Errorf("the Node has the addresses %v", node.Status.Addresses)
		}
		return err
	}
	return s.measure("noticed, replaced", floor{}, func(r *result) error {
		return s.clock(r, func() (err error) {
			vm, err = s.ReplaceVM(s.ctx, vm)
			return err
		}, readdressed)
	})
}
