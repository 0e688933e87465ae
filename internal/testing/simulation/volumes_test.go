package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// addVolume names a volume and its disk for the disk's zone. The disk may come later, or never.
func (w *world) addVolume() {
	w.serial++
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("disk%d-%s", w.serial, pick(w, zones...))}}
	if zone := pick(w, "", "UNSPECIFIED", zoneOfDisk(pv.Name)); zone == "" {
		pv.Spec.GCEPersistentDisk = &corev1.GCEPersistentDiskVolumeSource{PDName: pv.Name}
	} else {
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "pd.csi.storage.gke.io", VolumeHandle: "projects/proj/zones/" + zone + "/disks/" + pv.Name}
	}
	if !w.oneIn(4) {
		w.addDisk(pv.Name)
	}
	w.note("volume %s is created", pv.Name)
	_, err := w.Kube.CoreV1().PersistentVolumes().Create(w.T.Context(), pv, metav1.CreateOptions{})
	w.Must(err)
}

func (w *world) changeVolume() {
	change := pick(w, w.addDisk, w.deleteVolume)
	withOne(w, w.volumes(), func(pv corev1.PersistentVolume) { change(pv.Name) })
}

func (w *world) addDisk(name string) {
	w.note("disk %s exists", name)
	w.locked(func() { w.born[zoneOfDisk(name)+"/disks/"+name] = time.Now() })
	w.Must(w.GCE.Disks.Put(&compute.Disk{Name: name, Zone: zoneOfDisk(name)}))
}

func (w *world) deleteVolume(name string) {
	w.note("volume %s is deleted", name)
	w.Must(w.Kube.CoreV1().PersistentVolumes().Delete(w.T.Context(), name, metav1.DeleteOptions{}))
}

func zoneOfDisk(name string) string {
	_, zone, _ := strings.Cut(name, "-")
	return zone
}

func (w *world) volumes() []corev1.PersistentVolume {
	list, err := w.Kube.CoreV1().PersistentVolumes().List(w.T.Context(), metav1.ListOptions{})
	w.Must(err)
	slices.SortFunc(list.Items, func(a, b corev1.PersistentVolume) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(list.Items, func(pv corev1.PersistentVolume) bool { return pv.Name == foreignName })
}

func (a *audit) volumesPlaced() {
	for _, pv := range a.volumes() {
		zone := zoneOfDisk(pv.Name)
		if a.GCE.Disks.Get(zone, pv.Name) == nil {
			continue
		}
		var affinity []string
		if pv.Spec.NodeAffinity != nil {
			affinity = pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values
		}
		a.expect("the zone label and affinity of "+pv.Name, append(affinity, pv.Labels[corev1.LabelTopologyZone]), []string{zone, zone})
	}
}
