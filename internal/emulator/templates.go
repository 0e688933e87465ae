package emulator

import compute "google.golang.org/api/compute/v1"

// Of an instance template, a managed group's VMs take only the machine type and the first interface's network.

func (e *Emulator) serveTemplates() {
	e.InstanceTemplates = newCollection(e, kind[compute.InstanceTemplate]{
		api: "instanceTemplates", name: "compute#instanceTemplate", scope: global,
		validate: validateTemplate, inUse: e.templateInUse,
	})
	e.InstanceTemplates.store.serveLifecycle()
}

func validateTemplate(_ key, template, _ *compute.InstanceTemplate) error {
	if template.Properties == nil {
		return required("resource.properties")
	}
	return checkMachine(template.Properties.Disks, template.Properties.NetworkInterfaces)
}

func (e *Emulator) templateInUse(k key) error {
	uses := func(manager *compute.InstanceGroupManager) bool { return manager.InstanceTemplate == k.link() }
	return inUseByAny(k, append(e.InstanceGroupManagers.store.links(uses), e.RegionInstanceGroupManagers.store.links(uses)...))
}

// templateVM is the zero VM for a group that a test has put with no template.
func (e *Emulator) templateVM(link string) VM {
	template := e.InstanceTemplates.store.linked(link)
	if template == nil || validateTemplate(key{}, template, nil) != nil {
		return VM{}
	}
	nic := template.Properties.NetworkInterfaces[0]
	return VM{MachineType: template.Properties.MachineType, Network: nic.Network, Subnetwork: nic.Subnetwork}
}
