package gcecache

import (
	"errors"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// InstanceByNumber returns a VM whose key gives its project by number, and the key
// under which it should be known. The number may or may not stand for the project
// with this ID.
//
// Resolving a number takes a permission that we may lack. So the VM is read under
// both the number and the ID, and they are one project if the VMs' ids are equal.
// Until that is settled the answer is Unknown, and the key has the ID.
func (v *View) InstanceByNumber(key gce.Key, projectID string, since time.Time) (Answer[*gce.Instance], gce.Key) {
	local := key
	local.Project = projectID
	if id, _ := v.cache.projectIDs.Load(key.Project); id == projectID {
		return v.Instance(local, since), local
	}
	byNumber, byID := v.Instance(key, since), v.Instance(local, since)
	refused := errors.Is(byNumber.Err, gce.ErrForbidden) || errors.Is(byNumber.Err, gce.ErrNotFound)
	switch {
	case byID.State == Unknown:
		return byID, local
	case byNumber.State == Unknown && !refused:
		return byNumber, local
	case byNumber.State == Present && byID.State == Present && byNumber.Value.ID == byID.Value.ID:
		v.cache.projectIDs.Store(key.Project, projectID)
		return byID, local
	default:
		return byNumber, key
	}
}
