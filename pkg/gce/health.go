package gce

import (
	"context"
	"slices"

	"google.golang.org/api/compute/v1"
)

const healthFields = "healthStatus(instance,healthState)"

// PoolMemberHealthy reports whether a member of a target pool passes its health check. GCE takes one VM to a call.
func (c *Client) PoolMemberHealthy(ctx context.Context, pool, vm Key) (bool, error) {
	member := &compute.InstanceReference{Instance: vm.link("instances")}
	call := c.api.TargetPools.GetHealth(pool.Project, pool.Region, pool.Name, member)
	return get(ctx, c, "targetPools.getHealth", pool.Scope, call, healthFields,
		func(_ Scope, reply *compute.TargetPoolInstanceHealth) bool {
			return slices.ContainsFunc(reply.HealthStatus, passes)
		})
}

// HealthyGroupMembers returns the VMs of one of a backend service's groups that pass its health check.
func (c *Client) HealthyGroupMembers(ctx context.Context, service Key, group Ref) ([]Key, error) {
	backend := &compute.ResourceGroupReference{Group: group.url()}
	call := c.api.RegionBackendServices.GetHealth(service.Project, service.Region, service.Name, backend)
	return get(ctx, c, "regionBackendServices.getHealth", service.Scope, call, healthFields,
		func(_ Scope, reply *compute.BackendServiceGroupHealth) (healthy []Key) {
			for _, status := range reply.HealthStatus {
				if passes(status) {
					healthy = append(healthy, linkedKey(status.Instance))
				}
			}
			// A VM has one status for each forwarding rule.
			return distinct(healthy)
		})
}

func passes(status *compute.HealthStatus) bool { return orZero(status).HealthState == "HEALTHY" }
