package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcoordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/app/election"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/catchup"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/groupclient"
)

// kubeClients have a rate limit each, so that neither the controllers nor a
// storm of Events can starve the Lease's renewals.
type kubeClients struct {
	config      *rest.Config
	controllers kubernetes.Interface
	dynamic     dynamic.Interface
	nodeGroups  groupclient.Client
	events      typedcore.EventsGetter
	leases      typedcoordination.LeasesGetter
	// rewatch ends the open watches of all these clients.
	rewatch func()
}

func (o *options) restConfig() (*rest.Config, error) {
	if o.kubeLoader == nil {
		return clientcmd.BuildConfigFromFlags(o.master, o.kubeconfig)
	}
	config, err := o.kubeLoader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		// The library's own words advise a variable that no longer exists.
		return nil, errors.New("neither $KUBECONFIG nor ~/.kube/config has a current context")
	}
	return config, err
}

func newKubeClients(o *options) (clients kubeClients, err error) {
	config, err := o.restConfig()
	if err != nil {
		return clients, fmt.Errorf("finding the API server: %w\nOutside a Pod, --kubeconfig says where it is", err)
	}
	config.UserAgent = userAgent()
	config.QPS, config.Burst = o.kubeQPS, o.kubeBurst
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON

	watches := &catchup.Watches{}
	config.Wrap(watches.Wrap)

	clients.config, clients.rewatch = config, watches.EndAll
	if clients.controllers, err = kubernetes.NewForConfig(config); err != nil {
		return clients, err
	}
	if clients.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return clients, err
	}
	if clients.nodeGroups, err = groupclient.New(config); err != nil {
		return clients, err
	}
	if clients.events, err = typedcore.NewForConfig(config); err != nil {
		return clients, err
	}
	clients.leases, err = typedcoordination.NewForConfig(leaseConfig(config, o.election.RenewDeadline.Duration))
	return clients, err
}

func leaseConfig(base *rest.Config, renewDeadline time.Duration) *rest.Config {
	config := rest.CopyConfig(base)
	// The retry period already limits the election's requests.
	config.QPS = -1
	// One hung request must leave time for another.
	config.Timeout = max(time.Second, renewDeadline/2)
	// client-go shares connections between clients unless Dial is set, and a renewal must not queue behind other traffic.
	config.Dial = (&net.Dialer{}).DialContext
	return config
}

// newRecorder sends Events until ctx ends.
func newRecorder(ctx context.Context, client typedcore.EventsGetter, elector *election.Elector) record.EventRecorder {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(elector.FenceEvents(&typedcore.EventSinkImpl{Interface: client.Events("")}))
	return broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: component})
}
