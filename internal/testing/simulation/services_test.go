package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

const kindAnnotation = "networking.gke.io/load-balancer-type"

var serviceNames = []string{"a", "b", "c"}

// service is what the history knows of one Service.
type service struct {
	name string
	// ip is the first that was published. mayMove means that the Service has since asked for another, or for none.
	ip      string
	mayMove bool
	// ipv6 is the like of ip for as long as the Service has been dual-stack throughout. droppedIPv6 ends that.
	ipv6        string
	droppedIPv6 bool
	// successor means that an earlier Service had its name, and so some of the names of its parts.
	successor bool
	// edited includes deletion.
	edited bool
	// exposed means that its address or its rule has been deleted from outside. Deleting both would lose the IP.
	exposed bool
	// squatted means that somebody else's resource has one of its names.
	squatted bool
	finalizerLoss
	// protected means that a trial expects its forwarding rules to stay.
	protected bool
	// progressed is when it was last edited, or when a write to its parts that is not a retry can last have ended.
	progressed time.Time
	attempted  sets.Set[emulator.Write]
}

type serviceEdit struct {
	moves bool
	apply func(*world, *corev1.Service)
}

var serviceEdits = []serviceEdit{
	{false, choosePorts}, {false, choosePorts}, {false, toggleAffinity}, {false, togglePolicy}, {false, toggleSources},
	{false, askForBackendService}, {false, toggleIPv6},
	{true, toggleKind}, {true, func(w *world, s *corev1.Service) { pick(w, toggleType, toggleRequestedIP)(w, s) }},
}

func choosePorts(w *world, s *corev1.Service) {
	s.Spec.Ports = nil
	port := pick[int32](w, 53, 80, 443)
	for _, protocol := range pick(w, []corev1.Protocol{"TCP"}, []corev1.Protocol{"TCP"}, []corev1.Protocol{"UDP"}, []corev1.Protocol{"TCP", "UDP"}) {
		s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Protocol: protocol, Port: port})
	}
}

func toggle[T comparable](value *T, a, b T) {
	if *value == a {
		a = b
	}
	*value = a
}

func toggleAffinity(_ *world, s *corev1.Service) {
	toggle(&s.Spec.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone)
}

func togglePolicy(_ *world, s *corev1.Service) {
	toggle(&s.Spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyLocal, corev1.ServiceExternalTrafficPolicyCluster)
	toggle(&s.Spec.HealthCheckNodePort, 31000, 0)
}

func toggleSources(w *world, s *corev1.Service) {
	admit(s, pick(w, "0.0.0.0/0", "192.0.2.0/24", "203.0.113.0/24"))
}

// admit gives each of the Service's IP families one source range.
func admit(s *corev1.Service, ipv4 string) {
	s.Spec.LoadBalancerSourceRanges = []string{ipv4}
	if isDualStack(s) {
		s.Spec.LoadBalancerSourceRanges = []string{ipv4, ipv6Clients}
	}
}

func toggleType(_ *world, s *corev1.Service) {
	toggle(&s.Spec.Type, corev1.ServiceTypeClusterIP, corev1.ServiceTypeLoadBalancer)
}

func toggleKind(w *world, s *corev1.Service) {
	kind := s.Annotations[kindAnnotation]
	toggle(&kind, "Internal", "External")
	s.Annotations, s.Spec.LoadBalancerIP = map[string]string{kindAnnotation: kind}, ""
	if w.backendServices && isInternal(s) {
		s.Annotations[names.AnySubnetAnnotation] = innerSubnet
	} else if isDualStack(s) {
		askForBackendService(w, s)
	}
}

// toggleRequestedIP lets only the first Service ever ask for the one reserved IP, which it may then keep.
func toggleRequestedIP(w *world, s *corev1.Service) {
	if !isInternal(s) && w.recordOf(s).name == "a" {
		toggle(&s.Spec.LoadBalancerIP, reservedIP, "")
	}
}

func (w *world) addService() {
	s := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: pick(w, serviceNames...), UID: w.newUID()}, Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeLoadBalancer, ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyCluster,
		SessionAffinity: corev1.ServiceAffinityNone, LoadBalancerSourceRanges: []string{"0.0.0.0/0"},
	}}
	if w.service(s.Name) != nil {
		return
	}
	choosePorts(w, s)
	pick(w, toggleKind, toggleSources)(w, s)
	pick(w, togglePolicy, toggleAffinity, toggleSources)(w, s)
	pick(w, toggleSources, askForBackendService, toggleIPv6)(w, s)
	lb, record := names.Of(s.UID), &service{
		name: s.Name, successor: w.latest[s.Name] != nil, squatted: w.oneIn(12) && !w.backendServices,
		progressed: time.Now(), attempted: sets.New[emulator.Write](),
	}
	w.note("Service %s is created as %s: %s", s.Name, lb, describe(s))
	if record.squatted {
		w.squat(lb)
	}
	w.locked(func() {
		w.services[lb], w.latest[s.Name] = record, record
		_, err := w.Kube.CoreV1().Services("default").Create(w.T.Context(), s, metav1.CreateOptions{})
		w.Must(err)
	})
}

func (w *world) editService() {
	edit := pick(w, serviceEdits...)
	withOne(w, w.liveServices(), func(s *corev1.Service) {
		edit.apply(w, s)
		w.updateService(s, edit.moves)
	})
}

func (w *world) updateService(s *corev1.Service, moves bool) {
	w.note("Service %s becomes: %s", s.Name, describe(s))
	w.release(s, moves)
	if moves {
		w.noteRetirement(s, false)
	}
	_, err := w.Kube.CoreV1().Services(s.Namespace).Update(w.T.Context(), s, metav1.UpdateOptions{})
	w.Must(err)
}

func (w *world) recordOf(s *corev1.Service) *service { return w.services[names.Of(s.UID)] }

// ownerOf returns the Service that a resource is named after, or nil.
func (w *world) ownerOf(name string) *service {
	if lb, _ := names.OfPart(name); w.services[lb] != nil {
		return w.services[lb]
	}
	return w.latest[backendOwner(name)]
}

// replaceService is "kubectl replace" with a manifest, which has neither our finalizers nor a status.
func (w *world) replaceService() {
	edit := pick(w, serviceEdits...)
	withOne(w, w.liveServices(), func(s *corev1.Service) {
		edit.apply(w, s)
		w.noteReplacement(s, edit.moves)
		w.note("Service %s is replaced with: %s", s.Name, describe(s))
		w.release(s, edit.moves)
		manifest := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: s.Name, Annotations: s.Annotations}, Spec: s.Spec}
		_, err := w.Kube.CoreV1().Services(s.Namespace).Update(w.T.Context(), manifest, metav1.UpdateOptions{})
		w.Must(err)
	})
}

func (w *world) deleteService() {
	withOne(w, w.liveServices(), w.removeService)
}

func (w *world) removeService(s *corev1.Service) {
	w.note("Service %s is deleted", s.Name)
	w.release(s, true)
	w.noteRetirement(s, true)
	w.Must(w.Kube.CoreV1().Services(s.Namespace).Delete(w.T.Context(), s.Name, metav1.DeleteOptions{}))
}

// changeRefusedServices is the user, who reads that a refused change will not be tried again, and asks for another.
func (w *world) changeRefusedServices() {
	for _, s := range w.liveServices() {
		if strings.Contains(problemOf(s).Message, "undo the change") && w.idle() {
			movePorts(s)
			w.updateService(s, false)
		}
	}
}

func movePorts(s *corev1.Service) {
	for i := range s.Spec.Ports {
		s.Spec.Ports[i].Port++
	}
}

// release ends the promises that held for a Service as it was.
func (w *world) release(s *corev1.Service, moves bool) {
	w.locked(func() {
		record := w.services[names.Of(s.UID)]
		w.disturb(0)
		record.edited, record.mayMove = true, record.mayMove || moves
		record.droppedIPv6 = record.droppedIPv6 || !isDualStack(s)
		record.progressed = later(record.progressed, time.Now())
		clear(record.attempted)
	})
}

// service returns nil if there is none.
func (w *world) service(name string) *corev1.Service {
	s, err := w.Kube.CoreV1().Services("default").Get(w.T.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	w.Must(err)
	return s
}

func (w *world) ownServices() []*corev1.Service {
	return slices.DeleteFunc([]*corev1.Service{w.service("a"), w.service("b"), w.service("c")}, func(s *corev1.Service) bool { return s == nil })
}

func (w *world) liveServices() []*corev1.Service {
	return slices.DeleteFunc(w.ownServices(), func(s *corev1.Service) bool { return s.DeletionTimestamp != nil })
}

// servingServices returns those that publish an IP, and have no resource of somebody else's in their way.
func (w *world) servingServices() []*corev1.Service {
	return slices.DeleteFunc(w.liveServices(), func(s *corev1.Service) bool {
		return publishedIP(s) == "" || w.recordOf(s).squatted
	})
}

func isInternal(s *corev1.Service) bool { return s.Annotations[kindAnnotation] == "Internal" }

func isLocal(s *corev1.Service) bool {
	return s.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func publishedIP(s *corev1.Service) string {
	if ingress := s.Status.LoadBalancer.Ingress; len(ingress) > 0 {
		return ingress[0].IP
	}
	return ""
}

func portsOf(s *corev1.Service) (ports []string) {
	for _, port := range s.Spec.Ports {
		ports = append(ports, fmt.Sprint(port.Protocol, ":", port.Port))
	}
	return ports
}

func describe(s *corev1.Service) string {
	spec := s.Spec
	return strings.TrimSpace(fmt.Sprintln(spec.Type, s.Annotations[kindAnnotation], portsOf(s), spec.SessionAffinity,
		spec.ExternalTrafficPolicy, spec.LoadBalancerSourceRanges, spec.IPFamilies, s.Annotations[rbsAnnotation], spec.LoadBalancerIP))
}
