package emulator

import compute "google.golang.org/api/compute/v1"

// putSamples makes an "x" of each kind, in use so that its output fields are
// set, and an "unused" to delete. It returns an operation of each scope.
func (w world) putSamples() map[scope]*compute.Operation {
	w.addVMs(zoneA, "x", "y", "unused")
	check(w.t, w.Disks.Put(&compute.Disk{Name: "x", Zone: zoneA}, &compute.Disk{Name: "unused", Zone: zoneA}))
	check(w.t, w.Networks.Put(&compute.Network{Name: "unused"}))
	check(w.t, w.Subnetworks.Put(&compute.Subnetwork{Name: "unused"}))
	check(w.t, w.InstanceTemplates.Put(&compute.InstanceTemplate{Name: "x"}, &compute.InstanceTemplate{Name: "unused"}))
	check(w.t, w.RegionDisks.Put(&compute.Disk{Name: "x", ReplicaZones: []string{zoneA, zoneB}}))
	check(w.t, w.InstanceGroups.Put(&compute.InstanceGroup{Name: "x", Zone: zoneA}))
	check(w.t, w.TargetPools.Put(&compute.TargetPool{Name: "x", HealthChecks: []string{"x"}}))
	check(w.t, w.Firewalls.Put(firewall("x")))
	check(w.t, w.Routes.Put(vpcRoute("x", "100.64.0.0/24", "x"), vpcRoute("unused", "100.64.1.0/24", "x")))
	check(w.t, w.SetGroupMembers(zoneA, "x", "x"))
	check(w.t, w.SetPoolMembers("x", zoneA+"/x"))
	check(w.t, w.HealthChecks.Put(healthCheck("x"), &compute.HealthCheck{Name: "unused", Type: "TCP", TcpHealthCheck: &compute.TCPHealthCheck{}}))
	check(w.t, w.RegionHealthChecks.Put(healthCheck("x"), healthCheck("unused")))
	check(w.t, w.EndpointGroups.Put(endpointGroup("x"), endpointGroup("unused")))
	check(w.t, w.SetEndpoints(zoneA, "x", "x"))
	check(w.t, w.HTTPHealthChecks.Put(&compute.HttpHealthCheck{Name: "x"}, &compute.HttpHealthCheck{Name: "unused"}))
	check(w.t, w.BackendServices.Put(service("x", "x"), service("unused")))
	check(w.t, w.Addresses.Put(&compute.Address{Name: "x", Address: "198.18.9.9"}, &compute.Address{Name: "unused", AddressType: internal}))
	check(w.t, w.ForwardingRules.Put(
		&compute.ForwardingRule{Name: "x", Target: "x", IPAddress: "198.18.9.9"},
		&compute.ForwardingRule{Name: "unused", LoadBalancingScheme: internal, BackendService: "x", Ports: []string{"80"}}))
	for _, location := range []string{zoneA, region} {
		check(w.t, w.AddManagedGroup(ManagedGroup{Name: "managed", Location: location, BaseInstanceName: location + "-#", Size: 2}))
		check(w.t, w.SetCapacity(Capacity{Location: location, Group: "managed"}))
		equal(w.t, "a placeholder", w.createInstances(location, "managed", location+"-waiting"), "ok")
	}
	return map[scope]*compute.Operation{
		zonal:    must(w.sdk.InstanceGroups.Insert(proj, zoneA, &compute.InstanceGroup{Name: "unused"}).Do()),
		regional: must(w.sdk.TargetPools.Insert(proj, region, &compute.TargetPool{Name: "unused"}).Do()),
		global:   must(w.sdk.Firewalls.Insert(proj, firewall("unused")).Do()),
	}
}

func (w world) sampleBodies() map[string]string {
	const (
		labels       = `{"labels":{"team":"a"},"labelFingerprint":"` + noLabels + `"}`
		named        = `{"name":"y"}`
		legacyChecks = `{"healthChecks":[{"healthCheck":"global/httpHealthChecks/x"}]}`
		newMember    = `{"instances":[{"name":"new"}]}`
		stranger     = `{"instances":["y"],"skipInstancesOnValidationError":true}`
		pool         = `"target":"regions/us-central1/targetPools/x"}`
	)
	const (
		machine = `"machineType":"zones/us-central1-a/machineTypes/e2-micro","disks":[{"boot":true}],` +
			`"networkInterfaces":[{"subnetwork":"regions/us-central1/subnetworks/sub"}]}`
		manager = `{"name":"y","instanceTemplate":"global/instanceTemplates/x"}`
	)
	members := func(vm string) string { return `{"instances":` + string(encode(refs(zoneA, vm))) + `}` }
	storedService := string(encode(w.BackendServices.Get("", "x")))
	return map[string]string{
		"instances.insert": `{"name":"z",` + machine, "instanceTemplates.insert": `{"name":"y","properties":{` + machine + `}`,
		"disks.insert": named, "networks.insert": named,
		"subnetworks.insert":           `{"name":"y","network":"global/networks/net","ipCidrRange":"192.168.0.0/24"}`,
		"instanceGroupManagers.insert": manager, "regionInstanceGroupManagers.insert": manager,
		"instanceGroupManagers.recreateInstances":       `{"instances":["` + inZoneA + zoneA + `-1"]}`,
		"regionInstanceGroupManagers.recreateInstances": `{"instances":["` + inZoneA + region + `-1"]}`,

		"firewalls.insert": string(encode(firewall("y"))), "firewalls.update": string(encode(firewall("x"))), "firewalls.patch": `{}`,
		"targetPools.insert": named, "targetPools.addInstance": members("y"), "targetPools.removeInstance": members("x"),
		"targetPools.addHealthCheck": legacyChecks, "targetPools.removeHealthCheck": legacyChecks,
		"instanceGroups.insert": named, "instanceGroups.addInstances": members("y"), "instanceGroups.removeInstances": members("x"),
		"instanceGroupManagers.createInstances": newMember, "regionInstanceGroupManagers.createInstances": newMember,
		"instanceGroupManagers.deleteInstances": stranger, "regionInstanceGroupManagers.deleteInstances": stranger,
		"instanceGroupManagers.abandonInstances":       `{"instances":["` + inZoneA + zoneA + `-1"]}`,
		"regionInstanceGroupManagers.abandonInstances": `{"instances":["` + inZoneA + region + `-1"]}`,

		"targetPools.getHealth":           string(encode(refs(zoneA, "x")[0])),
		"regionBackendServices.getHealth": `{"group":"` + w.InstanceGroups.Get(zoneA, "x").SelfLink + `"}`,

		"routes.insert":          string(encode(vpcRoute("y", "100.64.2.0/24", "y"))),
		"addresses.insert":       named,
		"forwardingRules.insert": `{"name":"y",` + pool, "forwardingRules.setTarget": `{` + pool,
		"forwardingRules.patch":        string(encode(w.ForwardingRules.Get("", "x"))),
		"regionBackendServices.insert": string(encode(service("y"))),
		"regionBackendServices.patch":  storedService, "regionBackendServices.update": storedService,
		"healthChecks.insert": string(encode(healthCheck("y"))), "healthChecks.update": string(encode(healthCheck("x"))), "healthChecks.patch": `{}`,
		"regionHealthChecks.insert": string(encode(healthCheck("y"))), "regionHealthChecks.update": string(encode(healthCheck("x"))),
		"regionHealthChecks.patch": `{}`, "addresses.setLabels": labels, "forwardingRules.setLabels": labels,
		"networkEndpointGroups.insert":                 string(encode(endpointGroup("y"))),
		"networkEndpointGroups.attachNetworkEndpoints": `{"networkEndpoints":[{"instance":"y"}]}`,
		"networkEndpointGroups.detachNetworkEndpoints": `{"networkEndpoints":[{"instance":"x"}]}`,
		"httpHealthChecks.insert":                      named, "httpHealthChecks.update": `{"name":"x"}`, "httpHealthChecks.patch": `{}`,
	}
}
