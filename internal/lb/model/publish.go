package model

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// publish puts the IPs in the Service's status, once hosts are behind them.
func (p *servicePlanner) publish() error {
	ips := mapEach(p.frontends, func(f frontend) string { return f.ip })
	if p.formerIPv6 != "" {
		ips = append(ips, p.formerIPv6)
	}
	if !slices.Equal(publishedIPs(p.service), ips) {
		if err := p.awaitHosts(); err != nil {
			return err
		}
		p.result.Service.Status.LoadBalancer.Ingress = mapEach(ips, func(ip string) corev1.LoadBalancerIngress {
			return corev1.LoadBalancerIngress{IP: ip}
		})
	}
	for _, ip := range ips {
		// An IP that another writer put there was never ours, so ours has not changed.
		if old := publishedIPOf(p.service, familyOf(ip)); old != "" && old != ip && !slices.Contains(p.Memory.published, ip) {
			p.raise(corev1.EventTypeWarning, EventIPChanged, fmt.Sprintf("The IP has changed from %s to %s", old, ip))
		}
	}
	p.Memory.published = ips
	return nil
}

// publishedIPs spells the IPs as package gce does. ingress-gce publishes an IPv6 address in GCE's longer spelling.
func publishedIPs(service *corev1.Service) []string {
	return mapEach(service.Status.LoadBalancer.Ingress, func(ingress corev1.LoadBalancerIngress) string { return gce.NormalIP(ingress.IP) })
}

// publishedIP returns the first IP, or "".
func publishedIP(service *corev1.Service) string {
	if ingress := service.Status.LoadBalancer.Ingress; len(ingress) > 0 {
		return gce.NormalIP(ingress[0].IP)
	}
	return ""
}

func publishedIPOf(service *corev1.Service, family corev1.IPFamily) string {
	return cmp.Or(filter(publishedIPs(service), func(ip string) bool { return familyOf(ip) == family })...)
}
