package emulator

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// Remote controls an emulator over HTTP. Each field and method does what
// [Emulator]'s of the same name does.
type Remote struct {
	Instances        RemoteCollection[compute.Instance]
	Disks            RemoteCollection[compute.Disk]
	RegionDisks      RemoteCollection[compute.Disk]
	TargetPools      RemoteCollection[compute.TargetPool]
	InstanceGroups   RemoteCollection[compute.InstanceGroup]
	Routes           RemoteCollection[compute.Route]
	Firewalls        RemoteCollection[compute.Firewall]
	Addresses        RemoteCollection[compute.Address]
	ForwardingRules  RemoteCollection[compute.ForwardingRule]
	BackendServices  RemoteCollection[compute.BackendService]
	HealthChecks     RemoteCollection[compute.HealthCheck]
	HTTPHealthChecks RemoteCollection[compute.HttpHealthCheck]
	Networks         RemoteCollection[compute.Network]
	Subnetworks      RemoteCollection[compute.Subnetwork]

	RegionHealthChecks RemoteCollection[compute.HealthCheck]
	EndpointGroups     RemoteCollection[compute.NetworkEndpointGroup]

	InstanceGroupManagers       RemoteCollection[compute.InstanceGroupManager]
	RegionInstanceGroupManagers RemoteCollection[compute.InstanceGroupManager]

	url    string
	client *http.Client
}

// NewRemote controls the emulator at a URL such as "http://127.0.0.1:8080".
func NewRemote(url string, client *http.Client) *Remote {
	r := &Remote{url: strings.TrimSuffix(url, "/"), client: client}
	r.Instances.bind(r, "instances")
	r.Disks.bind(r, "disks")
	r.RegionDisks.bind(r, "regionDisks")
	r.TargetPools.bind(r, "targetPools")
	r.InstanceGroups.bind(r, "instanceGroups")
	r.Routes.bind(r, "routes")
	r.Firewalls.bind(r, "firewalls")
	r.Addresses.bind(r, "addresses")
	r.ForwardingRules.bind(r, "forwardingRules")
	r.BackendServices.bind(r, "regionBackendServices")
	r.HealthChecks.bind(r, "healthChecks")
	r.HTTPHealthChecks.bind(r, "httpHealthChecks")
	r.RegionHealthChecks.bind(r, "regionHealthChecks")
	r.EndpointGroups.bind(r, "networkEndpointGroups")
	r.Networks.bind(r, "networks")
	r.Subnetworks.bind(r, "subnetworks")
	r.InstanceGroupManagers.bind(r, "instanceGroupManagers")
	r.RegionInstanceGroupManagers.bind(r, "regionInstanceGroupManagers")
	return r
}

func ask[Out, In any](ctx context.Context, r *Remote, name string, in In) (out Out, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url+controlPath+name, bytes.NewReader(encode(in)))
	if err != nil {
		return out, err
	}
	response, err := r.client.Do(request)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return out, err
	}
	if response.StatusCode != http.StatusOK {
		return out, fmt.Errorf("emulator %s: %s: %s", name, response.Status, bytes.TrimSpace(body))
	}
	err = json.Unmarshal(body, &out)
	return out, err
}

func tell[In any](ctx context.Context, r *Remote, name string, in In) error {
	_, err := ask[nothing](ctx, r, name, in)
	return err
}

func (r *Remote) Config(ctx context.Context) (Config, error) {
	return ask[Config](ctx, r, "config", nothing{})
}

func (r *Remote) Counts(ctx context.Context) (Counts, error) {
	return ask[Counts](ctx, r, "counts", nothing{})
}

func (r *Remote) Calls(ctx context.Context) ([]Call, error) {
	return ask[[]Call](ctx, r, "calls", nothing{})
}

func (r *Remote) ResetCounts(ctx context.Context) error {
	return tell(ctx, r, "resetCounts", nothing{})
}

func (r *Remote) SetLatency(ctx context.Context, latency Latency) error {
	return tell(ctx, r, "setLatency", latency)
}

func (r *Remote) SetQuotas(ctx context.Context, quotas Quotas) error {
	return tell(ctx, r, "setQuotas", quotas)
}

func (r *Remote) AllowToken(ctx context.Context, token string) error {
	return tell(ctx, r, "allowToken", token)
}

func (r *Remote) Inject(ctx context.Context, f Fault) (FaultID, error) {
	return ask[FaultID](ctx, r, "inject", f)
}

func (r *Remote) ClearFaults(ctx context.Context, ids ...FaultID) error {
	return tell(ctx, r, "clearFaults", ids)
}

func (r *Remote) AddVMs(ctx context.Context, vms ...VM) error {
	return tell(ctx, r, "addVMs", vms)
}

func (r *Remote) BootVMs(ctx context.Context, vms ...VM) error {
	return tell(ctx, r, "bootVMs", vms)
}

func (r *Remote) SetStatus(ctx context.Context, zone, name, status string) error {
	return tell(ctx, r, "setStatus", target{Location: zone, Name: name, Status: status})
}

func (r *Remote) ReplaceVM(ctx context.Context, zone, name string) error {
	return tell(ctx, r, "replaceVM", target{Location: zone, Name: name})
}

func (r *Remote) PoolMembers(ctx context.Context, pool string) ([]string, error) {
	return ask[[]string](ctx, r, "poolMembers", target{Name: pool})
}

func (r *Remote) SetPoolMembers(ctx context.Context, pool string, members ...string) error {
	return tell(ctx, r, "setPoolMembers", target{Name: pool, Names: members})
}

func (r *Remote) GroupMembers(ctx context.Context, zone, group string) ([]string, error) {
	return ask[[]string](ctx, r, "groupMembers", target{Location: zone, Name: group})
}

func (r *Remote) SetGroupMembers(ctx context.Context, zone, group string, names ...string) error {
	return tell(ctx, r, "setGroupMembers", target{Location: zone, Name: group, Names: names})
}

func (r *Remote) Endpoints(ctx context.Context, zone, group string) ([]string, error) {
	return ask[[]string](ctx, r, "endpoints", target{Location: zone, Name: group})
}

func (r *Remote) SetEndpoints(ctx context.Context, zone, group string, names ...string) error {
	return tell(ctx, r, "setEndpoints", target{Location: zone, Name: group, Names: names})
}

func (r *Remote) Load(ctx context.Context, document []byte) error {
	s, err := parseSnapshot(document)
	if err != nil {
		return err
	}
	return tell(ctx, r, "load", s)
}

func (r *Remote) LoadBalancerResources(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, r, "loadBalancerResources", nothing{})
}
