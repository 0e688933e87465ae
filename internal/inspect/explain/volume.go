package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/diskref"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (e *explainer) volume(ctx context.Context) (Link, error) {
	list, err := e.Kube.CoreV1().PersistentVolumes().List(ctx, e.byName())
	if err != nil {
		return Link{}, err
	}
	pv, err := only(e.Target, list.Items)
	if err != nil {
		return Link{}, err
	}
	root := Link{Name: "PersistentVolume " + pv.Name}
	root.detail("zone label: %s", cmp.Or(pv.Labels[corev1.LabelTopologyZone], "none"))
	if claim := pv.Spec.ClaimRef; claim != nil {
		root.detail("claim: %s/%s", claim.Namespace, claim.Name)
	}
	if !diskref.OnGCE(pv) {
		e.note("The volume is no GCE disk, and is left alone.")
		return root, nil
	}
	e.addAttachments(ctx, &root)
	ref, err := diskref.Of(pv, e.Cluster)
	if err != nil {
		e.problem("%v", err)
		return root, nil
	}
	disks, err := e.findDisks(ctx, ref)
	if err != nil {
		e.problem("The disk cannot be looked up everywhere: %v", err)
	} else if len(disks) == 0 {
		e.problem("Disk %s was not found in project %s.", ref.Name, ref.Project)
	}
	for _, disk := range disks {
		link := Link{Name: fmt.Sprintf("disks/%s (%s)", disk.Name, disk.Location())}
		link.detail("zones: %s", strings.Join(disk.Zones, ", "))
		root.Links = append(root.Links, link)
	}
	return root, nil
}

func (e *explainer) addAttachments(ctx context.Context, link *Link) {
	list, err := e.Kube.StorageV1().VolumeAttachments().List(ctx, metav1.ListOptions{})
	if err != nil {
		e.note("VolumeAttachments cannot be listed: %v", err)
		return
	}
	for _, attachment := range list.Items {
		if name := attachment.Spec.Source.PersistentVolumeName; name == nil || *name != e.Name {
			continue
		}
		link.detail("attached to Node %s: %t", attachment.Spec.NodeName, attachment.Status.Attached)
		if failure := cmp.Or(attachment.Status.AttachError, attachment.Status.DetachError); failure != nil {
			e.problem("The attachment to Node %s fails: %s", attachment.Spec.NodeName, failure.Message)
		}
	}
}

// findDisks looks wherever the volume allows its disk to be.
func (e *explainer) findDisks(ctx context.Context, ref diskref.Ref) (disks []*gce.Disk, err error) {
	scopes := []gce.Scope{ref.Scope}
	if ref.Placement != diskref.InKnownZone && ref.Placement != diskref.InRegion {
		region := gce.Regional(ref.Project, e.Cluster.Region)
		zones, err := e.GCE.ListZones(ctx, region)
		if err != nil {
			return nil, err
		}
		scopes = nil
		for _, zone := range zones {
			scopes = append(scopes, gce.Zonal(ref.Project, zone))
		}
		if ref.Placement == diskref.Anywhere {
			scopes = append(scopes, region)
		}
	}
	for _, scope := range scopes {
		found, readErr := e.GCE.ListDisks(ctx, scope, gce.Selector{Names: []string{ref.Name}})
		if disk := found.Items[ref.Name]; disk != nil {
			disks = append(disks, disk)
		}
		err = errors.Join(err, readErr)
	}
	return disks, err
}
