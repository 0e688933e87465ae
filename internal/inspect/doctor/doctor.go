// Package doctor checks that the controllers would have what they need. It writes nothing.
package doctor

import (
	"context"
	"errors"
	"strings"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rbac"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
	"github.com/gce-reconciler/gce-reconciler/internal/settings/crosscheck"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// ReachTimeout is how long a server has for its first answer.
const ReachTimeout = 10 * time.Second

// probeName is asked for to test a permission. No resource is expected to have it.
const probeName = "reconciler-doctor"

// Options say how the controllers would run.
type Options struct {
	CloudConfig string
	// Config, if set, is used in place of the file.
	Config *gceconf.Config
	// GCE gets its token source and endpoint from gce.conf.
	GCE gce.Options
	// Connect makes the clients for the API server, without a call.
	Connect func() (Kube, error)
	Rights  []rbac.Rule

	LoadBalancers, Routes, Volumes, NodeGroups, AttachLimits bool
	// BackendServices is --lb-backend-services, and Labels means that --lb-labels is set.
	BackendServices, Labels bool
	// RoutesLackCIDR means that routes are on, but that none would be made.
	RoutesLackCIDR bool
	AttachLimit    attachlimit.Setting
	TagFallback    bool
	Refresh        time.Duration
	// Subscription is --gce-events-subscription.
	Subscription string

	// Settings is completed from gce.conf.
	Settings             crosscheck.Options
	IgnoreContradictions bool
}

// Kube holds the clients for an API server.
type Kube struct {
	kubernetes.Interface
	Dynamic dynamic.Interface
	Host    string
}

// checker holds what the checks have learnt so far.
type checker struct {
	Options
	report *Report

	conf                    *gceconf.Config
	client                  *gce.Client
	project, networkProject string
	zones                   []string
	// down holds the zones that have failed once, and are asked nothing more.
	down []gce.Scope
	// cluster is nil unless it could be read.
	cluster *cluster
	// polled holds the calls that one refresh of the cache would take.
	polled map[gce.Bucket]int
}

// Examine runs every check that an earlier problem does not rule out.
func Examine(ctx context.Context, opts Options) *Report {
	e := &checker{Options: opts, report: &Report{}, polled: map[gce.Bucket]int{}}
	reached := e.checkConfig(ctx) && e.checkCredentials(ctx) && e.checkCompute(ctx)
	e.checkKubernetes(ctx)
	if reached {
		e.inspect(ctx)
	}
	if e.cluster != nil {
		e.checkServices()
	}
	e.skipTheRest()
	return e.report
}

// inspect compares the cluster with GCE.
func (e *checker) inspect(ctx context.Context) {
	vms, complete := e.checkZones(ctx)
	readable := e.checkReads(ctx)
	e.checkWritePermissions(ctx)
	e.checkResourceQuotas(ctx)
	e.checkSubscription(ctx)
	if e.cluster != nil && readable {
		e.checkSettings(ctx)
	}
	if !complete || e.cluster == nil {
		return
	}
	e.checkNodes(vms)
	e.checkPrefix(vms)
	e.checkTags(vms)
	if readable {
		e.checkQuota(vms)
	}
}

func (e *checker) check(name string) check { return check{name, e.report} }

func (e *checker) skipTheRest() {
	made := map[string]bool{}
	for _, f := range e.report.Findings {
		made[f.Check] = true
	}
	for name := range strings.FieldsSeq("credentials compute rbac zones iam permissions resources settings nodes prefix tags quota services") {
		if !made[name] {
			e.check(name).add(Skipped, "Not checked, because of a problem above.", "")
		}
	}
}

func explain(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "No answer in time: " + err.Error()
	}
	return strings.ReplaceAll(err.Error(), "\n", "; ")
}
