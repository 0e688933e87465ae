package gce

import (
	"context"

	"google.golang.org/api/compute/v1"
)

// MachineType is a shape of VM.
type MachineType struct {
	Name string
	CPUs int
	// MaxDisks includes the boot disk.
	MaxDisks int
}

// GetMachineType returns a machine type of a zone, or ErrNotFound.
func (c *Client) GetMachineType(ctx context.Context, key Key) (*MachineType, error) {
	call := c.api.MachineTypes.Get(key.Project, key.Zone, key.Name)
	return get(ctx, c, "machineTypes.get", key.Scope, call, "guestCpus,maximumPersistentDisks",
		func(_ Scope, t *compute.MachineType) *MachineType {
			return &MachineType{Name: key.Name, CPUs: int(t.GuestCpus), MaxDisks: int(t.MaximumPersistentDisks)}
		})
}
