// Package election lets one replica at a time act, by holding a Lease.
package election

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/component-base/config"
)

// ErrLost means that another replica may now be acting.
var ErrLost = errors.New("lost the Lease")

const (
	// stopTimeout and releaseTimeout together fit a Pod's default grace period.
	stopTimeout    = 20 * time.Second
	releaseTimeout = 5 * time.Second
	// watchdogSlack is how long past its Lease's expiry a leader counts as healthy.
	watchdogSlack = 20 * time.Second
)

// An Elector acquires the Lease once. After losing it, the process must exit.
type Elector struct {
	enabled bool
	lock    *lock
	elector *leaderelection.LeaderElector
	elected chan struct{}
	status  prometheus.Gauge
	log     *zap.Logger

	leases    coordinationv1.LeaseInterface
	leaseName string
}

// New checks the configuration, and makes no call.
func New(c config.LeaderElectionConfiguration, leases coordinationv1.LeasesGetter, log *zap.Logger, metrics prometheus.Registerer) (*Elector, error) {
	e := &Elector{enabled: c.LeaderElect, elected: make(chan struct{}), log: log}
	e.status = promauto.With(metrics).NewGauge(prometheus.GaugeOpts{
		Name:        "leader_election_master_status",
		Help:        "1 while this replica leads, 0 while it stands by.",
		ConstLabels: prometheus.Labels{"name": c.ResourceName},
	})
	if !e.enabled {
		return e, nil
	}
	if err := Validate(c); err != nil {
		return nil, err
	}
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	e.leases, e.leaseName = leases.Leases(c.ResourceNamespace), c.ResourceName
	e.lock = newLock(&resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: c.ResourceNamespace, Name: c.ResourceName},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: hostname + "_" + uuid.NewString()},
	}, newFence(maxRenewalAge(c)))
	// ReleaseOnCancel stays off: after failed renewals it would try to release
	// first and report the loss later, leaving writers running past the expiry.
	e.elector, err = leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name:          c.ResourceName,
		Lock:          e.lock,
		LeaseDuration: storedDuration(c),
		RenewDeadline: c.RenewDeadline.Duration,
		RetryPeriod:   c.RetryPeriod.Duration,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(e.elected) },
			OnStoppedLeading: func() {},
		},
	})
	return e, err
}

// Name and Check implement healthz.HealthChecker.
func (e *Elector) Name() string { return "leaderElection" }

// Check fails if this replica still acts as the leader although its Lease expired long ago.
func (e *Elector) Check(*http.Request) error {
	if !e.enabled {
		return nil
	}
	return e.elector.Check(watchdogSlack)
}

// Run waits for the Lease, then calls lead, which must return once its context
// ends and all its writers have stopped. HTTP requests under that context wait
// while the last renewal is too old to trust, even if client-go has yet to give up.
//
// When ctx ends, the Lease is renewed until lead has returned and is then
// released. When the Lease is lost, Run cancels lead's context and returns
// ErrLost without waiting; the process must exit.
func (e *Elector) Run(ctx context.Context, lead func(context.Context) error) error {
	defer e.status.Set(0)
	if !e.enabled {
		e.status.Set(1)
		return lead(ctx)
	}
	campaign, stopCampaign := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		e.campaign(campaign)
	}()

	var err error
	stopped := true
	select {
	case <-ctx.Done():
	case <-e.elected:
		stopped, err = e.term(ctx, ended, lead)
	}
	stopCampaign()
	<-ended
	if stopped {
		e.release(ctx)
	}
	return err
}

// term runs lead until it returns or the Lease is lost. The Lease may be released only if stopped is true.
func (e *Elector) term(ctx context.Context, ended <-chan struct{}, lead func(context.Context) error) (stopped bool, err error) {
	e.log.Info("Leading", zap.String("lease", e.lock.Describe()), zap.String("identity", e.lock.Identity()))
	e.status.Set(1)
	ctx, cancel := context.WithCancel(e.lock.fence.guard(ctx))
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- lead(ctx) }()

	stopping := ctx.Done()
	var stopDeadline <-chan time.Time
	for {
		select {
		case err := <-done:
			return true, err
		case <-ended:
			return false, fmt.Errorf("%w %s: it could not be renewed in time", ErrLost, e.lock.Describe())
		case holder := <-e.lock.newHolder:
			return false, fmt.Errorf("%w %s to %s", ErrLost, e.lock.Describe(), holder)
		case <-stopping:
			stopping, stopDeadline = nil, time.After(stopTimeout)
		case <-stopDeadline:
			return false, fmt.Errorf("workers did not stop within %s; leaving the Lease to expire", stopTimeout)
		}
	}
}

// release only logs a failure: the Lease then expires by itself.
func (e *Elector) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := e.lock.release(ctx); err != nil {
		e.log.Warn("Could not release the Lease; the next leader must wait for it to expire", zap.Error(err))
	}
}
