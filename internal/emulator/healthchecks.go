package emulator

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

func (e *Emulator) serveHealthChecks() {
	e.HealthChecks = e.serveHealthChecksOf("healthChecks", global)
	e.RegionHealthChecks = e.serveHealthChecksOf("regionHealthChecks", regional)
}

func (e *Emulator) serveHealthChecksOf(api string, scope scope) Collection[compute.HealthCheck] {
	checks := newCollection(e, kind[compute.HealthCheck]{
		api: api, collection: "healthChecks", name: "compute#healthCheck", scope: scope,
		validate: validateCheck, complete: completeCheck, inUse: e.checkInUse, strictPatch: checkHealthCheckPatch,
	})
	checks.store.serveLifecycle()
	checks.store.servePatch()
	checks.store.serveUpdate()
	return checks
}

func (e *Emulator) checkInUse(k key) error {
	return inUseByAny(k, e.BackendServices.store.links(func(service *compute.BackendService) bool {
		return slices.Contains(service.HealthChecks, k.link())
	}))
}

func completeCheck(_ key, check, _ *compute.HealthCheck) {
	check.CheckIntervalSec, check.TimeoutSec = cmp.Or(check.CheckIntervalSec, 5), cmp.Or(check.TimeoutSec, 5)
	check.HealthyThreshold, check.UnhealthyThreshold = cmp.Or(check.HealthyThreshold, 2), cmp.Or(check.UnhealthyThreshold, 2)
	check.LogConfig = cmp.Or(check.LogConfig, &compute.HealthCheckLogConfig{})
	check.LogConfig.ForceSendFields, check.ForceSendFields = []string{"Enable"}, nil
	if probe := check.HttpHealthCheck; probe != nil {
		probe.Port, probe.RequestPath = cmp.Or(probe.Port, 80), cmp.Or(probe.RequestPath, "/")
		probe.PortSpecification, probe.ProxyHeader = cmp.Or(probe.PortSpecification, "USE_FIXED_PORT"), cmp.Or(probe.ProxyHeader, "NONE")
	}
	if probe := check.TcpHealthCheck; probe != nil {
		probe.Port, probe.ProxyHeader = cmp.Or(probe.Port, 80), cmp.Or(probe.ProxyHeader, "NONE")
	}
}

func validateCheck(k key, check, _ *compute.HealthCheck) error {
	completeCheck(k, check, nil)
	err := cmp.Or(checkProbeType(check), checkTiming(check.CheckIntervalSec, check.TimeoutSec, check.HealthyThreshold, check.UnhealthyThreshold))
	if probe := check.HttpHealthCheck; probe != nil {
		err = cmp.Or(err, checkHTTPProbe(probe.Port, probe.RequestPath))
	}
	if probe := check.TcpHealthCheck; probe != nil {
		err = cmp.Or(err, checkUpTo("resource.port", probe.Port, highestPort))
	}
	return err
}

func checkProbeType(check *compute.HealthCheck) error {
	probes := map[string]bool{
		"HTTP": check.HttpHealthCheck != nil, "HTTPS": check.HttpsHealthCheck != nil, "HTTP2": check.Http2HealthCheck != nil,
		"TCP": check.TcpHealthCheck != nil, "SSL": check.SslHealthCheck != nil,
		"GRPC": check.GrpcHealthCheck != nil, "GRPC_WITH_TLS": check.GrpcTlsHealthCheck != nil,
	}
	for name, present := range probes {
		if !probes[check.Type] || present && name != check.Type {
			return invalid("resource.type", check.Type, "Exactly one probe must be specified, and it must match the type.")
		}
	}
	return nil
}

func checkTiming(interval, timeout, healthy, unhealthy int64) error {
	return cmp.Or(
		checkUpTo("resource.checkIntervalSec", interval, 300),
		checkUpTo("resource.timeoutSec", timeout, interval),
		checkUpTo("resource.healthyThreshold", healthy, 10),
		checkUpTo("resource.unhealthyThreshold", unhealthy, 10))
}

func checkHTTPProbe(port int64, path string) error {
	if !strings.HasPrefix(path, "/") || strings.ContainsAny(path, " #\r\n\t") {
		return invalid("resource.requestPath", path, "Must be a URL path that begins with a slash.")
	}
	return checkUpTo("resource.port", port, highestPort)
}

func checkUpTo(field string, value, high int64) error {
	if value < 1 || value > high {
		return invalid(field, strconv.FormatInt(value, 10), "Must be from 1 to "+strconv.FormatInt(high, 10)+".")
	}
	return nil
}
