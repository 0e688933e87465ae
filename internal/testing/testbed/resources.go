package testbed

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/memkube"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// WithholdNodeGroups fails every list of NodeGroups, as a missing CRD or right would. nil ends that.
func (b *Bed) WithholdNodeGroups(err error) {
	b.api.mu.Lock()
	defer b.api.mu.Unlock()
	b.api.withheld = err
}

func (s *apiServer) dynamicClient(process *stalls) dynamic.Interface {
	client := memkube.NewDynamicClient()
	s.connect(&client.Fake, process)
	return client
}

func (s *apiServer) serve(action clienttesting.Action) (bool, runtime.Object, error) {
	if action.Matches("list", v1alpha1.NodeGroups.Resource) && s.withheld != nil {
		return true, nil, s.withheld
	}
	return s.Serve(action)
}
