package attachguard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// Namespace holds the ledgers: a Lease for each Node, under the Node's name.
	// RBAC cannot match names by prefix, so in kube-system the right to write
	// them would extend to the control plane's own Leases.
	Namespace        = "gce-reconciler-attach-guard"
	ledgerAnnotation = "gce-reconciler.dev/admitted"

	// createWindow is how long after its admission an attachment may yet appear:
	// the API server's request timeout of 60 s, and 30 s for the replicas' clocks.
	createWindow = 90 * time.Second
)

var errLedgerChanged = errors.New("the ledger changed since it was read")

// A ledger holds a Node's admitted attachments by name. An entry stays while
// its attachment exists, as no replica knows how far behind another is.
type ledger map[string]entry

type entry struct {
	// UID is that of the last request. The API server assigns it before admission.
	UID      types.UID `json:"uid"`
	Admitted time.Time `json:"admitted"`
	// Earlier is when an earlier request with an unknown outcome was admitted.
	Earlier time.Time `json:"earlier,omitzero"`
}

// inFlight reports whether an admitted request could still create the attachment.
func (e entry) inFlight(now time.Time, deleted func(types.UID) bool) bool {
	return now.Sub(e.lastPending(deleted)) < createWindow
}

func (e entry) lastPending(deleted func(types.UID) bool) time.Time {
	if deleted(e.UID) {
		return e.Earlier
	}
	return e.Admitted
}

func (e entry) renewed(uid types.UID, deleted func(types.UID) bool) entry {
	return entry{UID: uid, Admitted: time.Now().UTC(), Earlier: e.lastPending(deleted)}
}

// readLedger returns an unsaved Lease for a Node that has none.
func (g *Guard) readLedger(ctx context.Context, node string) (*coordinationv1.Lease, ledger, error) {
	lease, err := g.kube.CoordinationV1().Leases(Namespace).Get(ctx, node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: node}}, ledger{}, nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("reading the ledger: %w", err)
	}
	var entries ledger
	if err := json.Unmarshal([]byte(lease.Annotations[ledgerAnnotation]), &entries); err != nil || entries == nil {
		g.log.Warn("Starting an unreadable ledger afresh", zap.String("node", node), zap.Error(err))
		entries = ledger{}
	}
	return lease, entries, nil
}

func (g *Guard) writeLedger(ctx context.Context, lease *coordinationv1.Lease, node *corev1.Node, entries ledger) error {
	text, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, ledgerAnnotation, string(text))
	lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	leases := g.kube.CoordinationV1().Leases(Namespace)
	if lease.ResourceVersion == "" {
		_, err = leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return errLedgerChanged
	} else if err != nil {
		return fmt.Errorf("writing the ledger: %w", err)
	}
	return nil
}
