package model

import (
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func FuzzServiceAnnotations(f *testing.F) {
	for _, sources := range []string{"", " 10.1.2.3/8 ,192.0.2.0/24,10.0.0.0/8", "::/0", "fd20::/64,10.0.0.0/8", "::ffff:10.0.0.0/104", ",", "10.0.0.1"} {
		f.Add("", " premium\r\n", "", sources)
	}
	f.Add("", "gold", "", "")
	f.Add("Internal", "", " sub ", "")
	f.Add("internal", "", "../sub", "")
	long := strings.Repeat("x", 4096)
	f.Add("", long, "", "")
	f.Add("Internal", "", long, "")
	f.Add("", "", "", long)
	f.Fuzz(func(t *testing.T, kind, tier, subnet, sources string) {
		service := &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
		service.Annotations = map[string]string{
			"networking.gke.io/load-balancer-type": kind, tierAnnotation: tier, names.SubnetAnnotation: subnet,
			corev1.AnnotationLoadBalancerSourceRangesKey: sources,
		}
		s, err := (&Cluster{}).parseSpec(service, names.Ownership{}.WantedKind(service), serving{})
		if err != nil {
			if _, refused := errors.AsType[Problem](err); !refused || len(err.Error()) > 2048 {
				t.Errorf("%q is no refusal that fits in a condition", err)
			}
			return
		}
		if !slices.Contains([]string{"", gce.TierPremium, gce.TierStandard}, s.tier) || url.PathEscape(s.subnet) != s.subnet {
			t.Errorf("accepted the tier %q and the subnet %q", s.tier, s.subnet)
		}
		if want := admittedBy(sources); len(want) == 0 || !slices.Equal(s.sources[corev1.IPv4Protocol], want) {
			t.Errorf("%q admits %v, want %v and never none", sources, s.sources, want)
		}
	})
}

// admittedBy reads the IPv4 ranges with another parser than the controller's.
func admittedBy(sources string) (ranges []string) {
	if strings.TrimSpace(sources) == "" {
		return []string{"0.0.0.0/0"}
	}
	for text := range strings.SplitSeq(sources, ",") {
		if _, cidr, err := net.ParseCIDR(names.Unquote(text)); err == nil && len(cidr.Mask) == net.IPv4len {
			ranges = append(ranges, cidr.String())
		}
	}
	return sortedSet(ranges)
}
