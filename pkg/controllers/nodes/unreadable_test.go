package nodes_test

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

func TestJoiningNodeIsToldOnceWhyItsVMCannotBeRead(t *testing.T) {
	testbed.Run(t, emulator.Config{}, func(b *testbed.Bed) {
		vms := b.AddVMs("pool", 2)
		located, nameOnly := b.SettledNode(vms[0]), b.SettledNode(vms[1])
		nameOnly.Spec.ProviderID = ""
		for _, node := range []*corev1.Node{located, nameOnly} {
			node.Spec.Taints = []corev1.Taint{{Key: cloudproviderapi.TaintExternalCloudProvider}}
			b.CreateNode(node)
		}
		b.GCE.Inject(emulator.Fault{Method: "instances.*", Status: http.StatusForbidden})
		b.Start(func(env controllers.Env) []testbed.Controller {
			return []testbed.Controller{nodes.New(env, nodes.Options{Initialize: true})}
		})

		b.Pass(50 * time.Second)
		if events := b.Events(""); len(events) > 0 {
			t.Errorf("Events within the first minute: %v", events)
		}
		b.Pass(10 * time.Minute)
		for _, vm := range vms {
			b.ExpectEvent(vm.Name, "VMLookupDelayed", "403")
		}

		b.GCE.ClearFaults()
		b.Pass(testbed.Refresh)
		for _, vm := range vms {
			if nodevm.Uninitialized(b.Node(vm.Name)) {
				t.Errorf("%s is still uninitialised after GCE has recovered", vm.Name)
			}
		}
	})
}
