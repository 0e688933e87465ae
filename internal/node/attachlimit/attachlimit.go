// Package attachlimit says how many disks a Node may have attached, the same way
// for the controller that publishes the limit and the guard that enforces it.
package attachlimit

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
)

const (
	// Driver is the Persistent Disk CSI driver.
	Driver = "pd.csi.storage.gke.io"
	// OverrideLabel is read by the driver as it registers.
	OverrideLabel = "node-restriction.kubernetes.io/gke-volume-attach-limit-override"
	// Annotation is where an operator sets one Node's limit.
	Annotation = "gce-reconciler.dev/max-attached-volumes"
	// PublishedAnnotation holds the limit that we worked out, and marks the driver's label as ours.
	PublishedAnnotation = "gce-reconciler.dev/attach-limit"

	largest = 1000
)

// Setting is a number of disks, None or Auto. It is a flag's value too.
type Setting int

const (
	// None leaves the limit to the driver.
	None Setting = 0
	// Auto takes the limit from the machine type.
	Auto Setting = -1
)

// Set reads "auto", a number, or nothing for None.
func (s *Setting) Set(text string) error {
	clean := strings.ToLower(lenient.Clean(text))
	number, _ := strconv.Atoi(clean)
	switch {
	case clean == "":
		*s = None
	case clean == "auto":
		*s = Auto
	case number >= 1 && number <= largest:
		*s = Setting(number)
	default:
		return fmt.Errorf("%.40q is neither auto nor a number from 1 to %d", text, largest)
	}
	return nil
}

func (s *Setting) String() string {
	switch *s {
	case None:
		return ""
	case Auto:
		return "auto"
	default:
		return strconv.Itoa(int(*s))
	}
}

// Type implements pflag.Value.
func (*Setting) Type() string { return "number|auto" }

// For returns a Node's own setting, or else s. For a bad annotation it returns an error together
// with the limit that the Node had, since a typo must not lift that limit.
func (s Setting) For(node *corev1.Node) (Setting, error) {
	if !nodevm.Managed(node) {
		return None, nil
	}
	var own Setting
	text, _ := lenient.Lookup(node.Annotations, Annotation)
	err := own.Set(text)
	if err != nil {
		own, err = Published(node), fmt.Errorf("annotation %s: %w", Annotation, err)
	}
	if own == None {
		own = s
	}
	return own, err
}

// InForce returns a Node's limit without asking GCE.
func (s Setting) InForce(node *corev1.Node) (limit int, limited bool) {
	own, _ := s.For(node)
	if own == Auto {
		own = Published(node)
	}
	return int(own), own != None
}

// Published returns the limit that was last published for a Node, or None.
func Published(node *corev1.Node) Setting {
	limit, _ := strconv.Atoi(lenient.Clean(node.Annotations[PublishedAnnotation]))
	return Setting(max(limit, 0))
}

// Counts reports whether an attachment takes a slot. It does until it is gone, detaching or not.
func Counts(attachment *storagev1.VolumeAttachment) bool { return attachment.Spec.Attacher == Driver }

// NodeOf returns the Node on which an attachment takes a slot, or "".
func NodeOf(attachment *storagev1.VolumeAttachment) string {
	if !Counts(attachment) {
		return ""
	}
	return attachment.Spec.NodeName
}
