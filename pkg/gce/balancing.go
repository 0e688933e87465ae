package gce

import (
	"cmp"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
)

// MaxDrainingSeconds is the longest that connections can be drained.
const MaxDrainingSeconds = 3600

const (
	balancingFields = "localityLbPolicy,connectionDraining,logConfig(enable,sampleRate),networkPassThroughLbTrafficPolicy"

	zonalAffinityOn, zonalAffinityOff = "ZONAL_AFFINITY_SPILL_CROSS_ZONE", "ZONAL_AFFINITY_DISABLED"
)

// Balancing holds a backend service's optional settings. The zero value has GCE's defaults.
type Balancing struct {
	// Weighted spreads traffic by the weight that each VM gives in its health-check replies.
	Weighted bool
	// ZonalAffinity keeps an internal client's traffic in its zone while a VM there is healthy.
	ZonalAffinity bool
	// DrainingSeconds is how long a VM that is taken out keeps its connections.
	DrainingSeconds int64
	// LogSampleRate is the share of connections that are logged. Zero turns logging off.
	LogSampleRate float64
}

func (b *Balancing) fields() []Field {
	rule, values := InPlace, orZero(b)
	if b == nil {
		rule = NotCompared
	}
	return []Field{
		boolField("weighted", values.Weighted, rule),
		boolField("zonalAffinity", values.ZonalAffinity, rule),
		numberField("drainingSeconds", float64(values.DrainingSeconds), rule),
		numberField("logSampleRate", values.LogSampleRate, rule),
	}
}

func numberField(name string, value float64, rule UpdateRule) Field {
	if value == 0 {
		return textField(name, "", rule)
	}
	// GCE keeps a rate as a float32.
	return textField(name, strconv.FormatFloat(value, 'f', -1, 32), rule)
}

func trimBalancing(service *compute.BackendService) *Balancing {
	affinity := orZero(orZero(service.NetworkPassThroughLbTrafficPolicy).ZonalAffinity)
	b := Balancing{
		Weighted:        strings.HasPrefix(service.LocalityLbPolicy, "WEIGHTED_"),
		ZonalAffinity:   cmp.Or(affinity.Spillover, zonalAffinityOff) != zonalAffinityOff,
		DrainingSeconds: orZero(service.ConnectionDraining).DrainingTimeoutSec,
	}
	if logs := orZero(service.LogConfig); logs.Enable {
		b.LogSampleRate = logs.SampleRate
	}
	if b == (Balancing{}) {
		return nil
	}
	return &b
}

// write sends only the settings that change, so that the details which others have given the rest stay.
func (b *Balancing) write(body *compute.BackendService, before *Balancing, external bool) {
	if b == nil {
		return
	}
	old := orZero(before)
	if b.Weighted != old.Weighted {
		b.writeWeighted(body, external)
	}
	if b.ZonalAffinity != old.ZonalAffinity {
		affinity := &compute.BackendServiceNetworkPassThroughLbTrafficPolicyZonalAffinity{Spillover: zonalAffinityOff}
		if b.ZonalAffinity {
			affinity.Spillover = zonalAffinityOn
		}
		body.NetworkPassThroughLbTrafficPolicy = &compute.BackendServiceNetworkPassThroughLbTrafficPolicy{ZonalAffinity: affinity}
	}
	if b.DrainingSeconds != old.DrainingSeconds {
		body.ConnectionDraining = &compute.ConnectionDraining{
			DrainingTimeoutSec: b.DrainingSeconds, ForceSendFields: []string{"DrainingTimeoutSec"},
		}
	}
	if b.LogSampleRate != old.LogSampleRate {
		body.LogConfig = &compute.BackendServiceLogConfig{Enable: true, SampleRate: b.LogSampleRate}
		if b.LogSampleRate == 0 {
			// GCE takes the other fields only while logging is on.
			body.LogConfig = &compute.BackendServiceLogConfig{
				ForceSendFields: []string{"Enable"}, NullFields: []string{"SampleRate", "OptionalMode", "OptionalFields"},
			}
		}
	}
}

func (b *Balancing) writeWeighted(body *compute.BackendService, external bool) {
	switch {
	case external && b.Weighted:
		body.LocalityLbPolicy = "WEIGHTED_MAGLEV"
	case external:
		body.LocalityLbPolicy = "MAGLEV"
	case b.Weighted:
		body.LocalityLbPolicy = "WEIGHTED_GCP_RENDEZVOUS"
	default:
		body.NullFields = append(body.NullFields, "LocalityLbPolicy")
	}
}
