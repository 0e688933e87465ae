package names_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

const (
	typeKey, oldTypeKey = "networking.gke.io/load-balancer-type", "cloud.google.com/load-balancer-type"
	miscasedTypeKey     = "networking.gke.io/Load-Balancer-Type"

	externalFinalizer, internalFinalizer = "gke.networking.io/l4-netlb-v1", "gke.networking.io/l4-ilb-v1"
)

type annotations = map[string]string

func service(a annotations, finalizers ...string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Annotations: a, Finalizers: finalizers},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer},
	}
}

type reading struct {
	Kind       names.Kind
	UnclearKey string
}

// expectKind checks a Service that is new or external, and one that has an internal load balancer.
func expectKind(t *testing.T, a annotations, usually, whenInternal reading) {
	t.Helper()
	check := func(want reading, finalizers ...string) {
		t.Helper()
		var got reading
		got.Kind, got.UnclearKey = names.ReadScheme(service(a, finalizers...))
		if got != want {
			t.Errorf("%q with the finalizers %v reads as %+v, want %+v", a, finalizers, got, want)
		}
	}
	check(usually)
	check(usually, externalFinalizer)
	check(usually, externalFinalizer, internalFinalizer)
	check(whenInternal, internalFinalizer)
}

func TestReadSchemeGoesByTheValue(t *testing.T) {
	external, internal := reading{Kind: names.External}, reading{Kind: names.Internal}
	for _, key := range []string{typeKey, oldTypeKey} {
		staysExternal, staysInternal := reading{names.External, key}, reading{names.Internal, key}
		for _, test := range []struct {
			values                []string
			usually, whenInternal reading
		}{
			{[]string{"Internal", "internal"}, internal, internal},
			{[]string{"External", "external", "EXTERNAL", " External\n", `"External"`, "", " "}, external, external},
			{[]string{
				"INTERNAL", "iNternal", "Internal ", " internal", "Internal\n", "Internal\r\n", "\tInternal",
				"Internal\u00a0", "\ufeffInternal", `"Internal"`, "'internal'", ` "INTERNAL" `,
			}, staysExternal, staysInternal},
			{[]string{"Intrenal", "true", "Internal,External"}, external, staysInternal},
		} {
			for _, value := range test.values {
				expectKind(t, annotations{key: value}, test.usually, test.whenInternal)
			}
		}
	}
}

func TestReadSchemeGoesByTheFirstKeyAndNamesAMiscasedOne(t *testing.T) {
	external, internal := reading{Kind: names.External}, reading{Kind: names.Internal}
	unclear := func(key string) [2]reading { return [2]reading{{names.External, key}, {names.Internal, key}} }
	for _, test := range []struct {
		annotations annotations
		want        [2]reading
	}{
		{nil, [2]reading{external, external}},
		{annotations{"example.com/load-balancer-type": "Internal"}, [2]reading{external, external}},
		{annotations{typeKey: "External", oldTypeKey: "Internal"}, [2]reading{external, external}},
		{annotations{typeKey: "Internal", oldTypeKey: "External"}, [2]reading{internal, internal}},
		{annotations{typeKey: "INTERNAL", oldTypeKey: "Internal"}, unclear(typeKey)},
		{annotations{miscasedTypeKey: "Internal"}, unclear(miscasedTypeKey)},
		{annotations{"Cloud.Google.com/load-balancer-type": "Internal"}, unclear("Cloud.Google.com/load-balancer-type")},
		{annotations{miscasedTypeKey: "Internal", oldTypeKey: "External"}, unclear(miscasedTypeKey)},
		{annotations{miscasedTypeKey: "Internal", typeKey: ""}, unclear(miscasedTypeKey)},
		{annotations{miscasedTypeKey: "External", oldTypeKey: "Internal"}, [2]reading{internal, internal}},
	} {
		expectKind(t, test.annotations, test.want[0], test.want[1])
	}
}

func TestWantedSubnet(t *testing.T) {
	const miscased = "networking.gke.io/Internal-Load-Balancer-Subnet"
	for _, test := range []struct {
		annotations annotations
		want        string
	}{
		{nil, ""},
		{annotations{names.SubnetAnnotation: "lbs"}, "lbs"},
		{annotations{names.SubnetAnnotation: " 'LBs'\n"}, "lbs"},
		{annotations{miscased: "lbs"}, "lbs"},
		{annotations{miscased: "other", names.SubnetAnnotation: "lbs"}, "lbs"},
	} {
		if got := names.WantedSubnet(service(test.annotations)); got != test.want {
			t.Errorf("%q names the subnet %q, want %q", test.annotations, got, test.want)
		}
	}
}

func TestOwnership(t *testing.T) {
	internal, rbs := annotations{typeKey: "Internal"}, annotations{names.BackendServiceAnnotation: "enabled"}
	deleted := func(s *corev1.Service) *corev1.Service { s.DeletionTimestamp = &metav1.Time{}; return s }
	withdrawn := func(s *corev1.Service) *corev1.Service { s.Spec.Type = corev1.ServiceTypeClusterIP; return s }
	classed := func(class string, s *corev1.Service) *corev1.Service { s.Spec.LoadBalancerClass = &class; return s }
	type roles struct{ External, Internal, Dismantles bool }
	for name, test := range map[string]struct {
		service    *corev1.Service
		ilbSubsets bool
		want       roles
	}{
		"external":                     {service(nil), false, roles{External: true}},
		"internal":                     {service(internal), false, roles{Internal: true}},
		"changing kind":                {service(internal, externalFinalizer), false, roles{External: true, Internal: true}},
		"new, with subsets":            {service(internal), true, roles{}},
		"ours, with subsets":           {service(internal, internalFinalizer), true, roles{Internal: true}},
		"new, for ingress-gce":         {service(rbs), false, roles{}},
		"ours, for ingress-gce":        {service(rbs, externalFinalizer), false, roles{External: true}},
		"ingress-gce's external":       {service(nil, "gke.networking.io/l4-netlb-v2", names.CleanupFinalizer), false, roles{}},
		"ingress-gce's internal":       {service(internal, "gke.networking.io/l4-ilb-v2"), false, roles{}},
		"deleted":                      {deleted(service(nil, externalFinalizer)), false, roles{Dismantles: true}},
		"withdrawn":                    {withdrawn(service(nil, names.CleanupFinalizer)), false, roles{Dismantles: true}},
		"never a load balancer":        {withdrawn(service(nil)), false, roles{}},
		"another class, deleted":       {deleted(classed("example.com/lb", service(nil, names.CleanupFinalizer))), false, roles{}},
		"another class, formerly ours": {classed("example.com/lb", service(nil, externalFinalizer)), false, roles{Dismantles: true}},
		"GKE's class":                  {classed("networking.gke.io/l4", service(nil, externalFinalizer)), false, roles{}},
	} {
		o, s := names.Ownership{ILBSubsets: test.ilbSubsets}, test.service
		got := roles{o.Uses(s, names.External.Is), o.Uses(s, names.Internal.Is), o.Dismantles(s)}
		if got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestOnlyAUsersChangeIsAnEdit(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*corev1.Service)
		want   bool
	}{
		"spec":       {func(s *corev1.Service) { s.Spec.LoadBalancerIP = "192.0.2.1" }, true},
		"annotation": {func(s *corev1.Service) { s.Annotations = annotations{"example.com/retry": ""} }, true},
		"deletion":   {func(s *corev1.Service) { s.DeletionTimestamp = &metav1.Time{} }, true},
		"record":     {func(s *corev1.Service) { s.Annotations = annotations{names.RecordAnnotation: "{}"} }, false},
		"finalizer":  {func(s *corev1.Service) { s.Finalizers = []string{externalFinalizer} }, false},
		"status":     {func(s *corev1.Service) { s.Status.Conditions = []metav1.Condition{{}} }, false},
	} {
		after := service(nil)
		test.change(after)
		if got := names.Edited(service(nil), after); got != test.want {
			t.Errorf("%s: Edited is %t, want %t", name, got, test.want)
		}
	}
}
