// Package controllers holds what every controller is built from. The controllers
// are its subpackages, and none imports another.
//
// Each has a New, which only registers informers and so is safe on a standby,
// and a Run, which the leader calls once the informers have been started.
package controllers

import (
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/groupclient"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Env is a controller's access to the world.
type Env struct {
	Kube kubernetes.Interface
	// ClusterIDKube, if set, reads and creates the cluster ID's ConfigMap in place of Kube.
	ClusterIDKube kubernetes.Interface
	// OwnKube, if set, is the process's own account. It reads what no account of cloud-provider-gcp may.
	OwnKube kubernetes.Interface
	// NodeGroups reaches the NodeGroups, whose CRD may not be installed. If it is nil, Dynamic is used.
	NodeGroups groupclient.Client
	Dynamic    dynamic.Interface
	Informers  informers.SharedInformerFactory
	Cache      *gcecache.Cache
	Events     record.EventRecorder
	Log        *zap.Logger
	// Metrics and QueueMetrics may be nil.
	Metrics      prometheus.Registerer
	QueueMetrics workqueue.MetricsProvider
	Cluster      Cluster
	// Settings says which settings the cluster contradicts. If it is nil, no write is held back.
	Settings *settings.Status
	// Rehearsal means that no write is real, so there is no earlier leader to wait for.
	Rehearsal bool
}

// Cluster says where in GCE the cluster lives.
type Cluster struct {
	// Project holds the VMs. NetworkProject holds the network and its firewall
	// rules, and differs on a shared VPC. Both are IDs, not numbers.
	Project, NetworkProject string
	Region                  string
	// Network and Subnetwork are names or URLs. Subnetwork may be empty.
	Network, Subnetwork string
}
