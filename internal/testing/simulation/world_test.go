package simulation

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const clusterID = names.ClusterID("0123456789abcdef")

// world is one history.
type world struct {
	*testbed.Bed
	setup
	seed   uint64
	began  time.Time
	random *rand.Rand
	serial int
	agenda []appointment
	// settings are those of the next process to start.
	settings settings
	// next is the standby, if there is one.
	leader, next *process
	// crashed is signalled by the write that a crash was planned for.
	crashed chan struct{}
	// duel is the one that is going on, if any.
	duel *duel
	// nextBlock is where kube-controller-manager looks for a free pod range.
	nextBlock int

	// mu guards what the steps share with the hooks on the controllers' calls.
	mu       sync.Mutex
	history  []string
	faults   faults
	machines map[string]*machine
	services map[names.LB]*service
	// latest holds the last Service of each name.
	latest map[string]*service
	group  groupBounds
	// mistaken means that the leader has a wrong setting.
	mistaken bool
	// decoys holds the collection and name of each resource that is somebody else's.
	decoys map[string]bool
	// marks holds the ids of our resources on which somebody else has set a field.
	marks map[uint64]bool
	// succeeded holds the names of the operations whose success a leader has learnt of.
	succeeded map[string]bool
	// born holds when a resource was made, by its placedPath.
	born map[string]time.Time
	// unreachableUntil is until when a fault comes between the leader and the API server.
	unreachableUntil time.Time
	lastWrite        time.Time
	// disturbed is when a Service was last edited, or until when a fault can hide a write's success from us.
	disturbed time.Time
}

func newWorld(b *testbed.Bed, seed uint64, s setup) *world {
	w := &world{
		Bed: b, setup: s, settings: s.rightSettings(),
		seed: seed, began: time.Now(), random: rand.New(rand.NewPCG(seed, 0)), crashed: make(chan struct{}, 1),
		machines: map[string]*machine{}, services: map[names.LB]*service{}, latest: map[string]*service{},
		decoys: map[string]bool{}, marks: map[uint64]bool{}, born: map[string]time.Time{}, succeeded: map[string]bool{},
	}
	w.GCE.OnWrite(w.onAcceptedWrite)
	w.InterceptWrites(w.onKubeWrite)
	return w
}

var rolePermissions = sync.OnceValues(func() ([]string, error) {
	role, err := os.ReadFile("../../../deploy/iam-role.yaml")
	if err != nil {
		return nil, err
	}
	return emulator.ParseRole(role)
})

func (w *world) populate() {
	// The role is also granted in the other project, so that only our own checks can keep us from writing there.
	role, err := rolePermissions()
	w.Must(err)
	role = append(slices.Clip(role), gce.ConsumePermission)
	w.GCE.SetGrants(emulator.Grants{project: role, w.networkProject: role, otherProject: role})
	w.degradeSink()
	w.buildNetworks()
	id := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": string(clusterID)}}
	_, err = w.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(w.T.Context(), id, metav1.CreateOptions{})
	w.Must(err)
	if w.backendServices {
		w.prepareBackendServices()
	}
	w.plantDecoys()
	w.Must(w.GCE.AddManagedGroup(emulator.ManagedGroup{Name: groupName, Location: zoneA, Template: w.template(groupName)}))
	for range 3 {
		w.addMachine()
	}
	w.addService()
	// Most often the first Nodes have registered when the first leader starts.
	w.pass(pick(w, 0, time.Minute, time.Minute))
}

func (w *world) buildNetworks() {
	w.Must(w.GCE.Networks.In(w.networkProject).Put(&compute.Network{Name: otherNetwork}))
	if w.aliases {
		subnets := w.GCE.Subnetworks.In(w.networkProject)
		subnet := subnets.Get("", w.GCE.Config().Subnetwork)
		subnet.SecondaryIpRanges = []*compute.SubnetworkSecondaryRange{{RangeName: aliasRangeName, IpCidrRange: w.clusterCIDR()}}
		w.Must(subnets.Put(subnet))
	}
}

// disturb notes something that restarts the count of a field's repairs, and lasts for d. It needs mu.
func (w *world) disturb(d time.Duration) {
	if end := time.Now().Add(d); end.After(w.disturbed) {
		w.disturbed = end
	}
}

// locked runs f while no hook does.
func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) note(format string, args ...any) {
	w.locked(func() { w.noteLocked(format, args...) })
}

func (w *world) noteLocked(format string, args ...any) {
	w.history = append(w.history, fmt.Sprintf("%8.3f ", time.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
}

// violated needs mu.
func (w *world) violated(invariant int, format string, args ...any) {
	text := fmt.Sprintf("invariant %d: ", invariant) + fmt.Sprintf(format, args...)
	w.noteLocked("VIOLATED %s", text)
	w.T.Error(text)
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// withOne calls f with one of the choices, if there are any.
func withOne[T any](w *world, choices []T, f func(T)) {
	if lot := w.random.Uint32(); len(choices) > 0 {
		f(choices[int(lot)%len(choices)])
	}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(1 + w.random.Int64N(int64(d)))
}

func (w *world) newUID() types.UID {
	w.serial++
	return types.UID(uuid.NewSHA1(uuid.Nil, fmt.Append(nil, w.seed, w.serial)).String())
}
