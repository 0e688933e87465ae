package attachguard

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// errBurst is a refusal, not a failure: a burst is when the limit matters most, and the caller retries.
var errBurst = errors.New("too many attachments to this Node are being admitted at once; try again")

func (g *Guard) reserve(ctx context.Context, c claim) error {
	// The retries for a Node that is plainly full cost no request.
	if err := c.fits(g.watched.on(c.node.Name), nil); err != nil {
		return err
	}
	queueing, cancel := context.WithTimeout(ctx, reviewTimeout/2)
	defer cancel()
	release, err := g.turns.take(queueing, c.node.Name)
	if err != nil {
		return errBurst
	}
	defer release()
	// A lost swap means that another replica's went through, so there is no need to pause.
	for ctx.Err() == nil {
		if err := g.tryReserve(ctx, c); !errors.Is(err, errLedgerChanged) {
			return err
		}
	}
	return ctx.Err()
}

func (g *Guard) tryReserve(ctx context.Context, c claim) error {
	lease, entries, err := g.readLedger(ctx, c.node.Name)
	if err != nil {
		return err
	}
	known := g.watched.on(c.node.Name)
	doubt := g.prune(ctx, entries, known)
	if err := c.fits(known, entries); err != nil && doubt != nil {
		return doubt
	} else if err != nil || c.dryRun {
		return err
	}
	name := c.attachment.Name
	entries[name] = entries[name].renewed(c.attachment.UID, g.watched.sawDeleted)
	return g.writeLedger(ctx, lease, c.node, entries)
}

// fits counts the other names alone, so a repeated request takes no second slot.
// That its own name is known earns it nothing: the informer may be remembering
// an attachment whose slot another replica has since given away.
func (c claim) fits(known sets.Set[string], entries ledger) error {
	others := known.Union(sets.KeySet(entries)).Delete(c.attachment.Name)
	if len(others) >= c.limit {
		return &nodeFull{node: c.node.Name, used: len(others), limit: c.limit}
	}
	return nil
}

// prune drops the entries whose attachments neither exist nor still can. It
// stops at a failed read. If a name is admitted again meanwhile, the swap fails.
func (g *Guard) prune(ctx context.Context, entries ledger, known sets.Set[string]) error {
	for name, entry := range entries {
		// This must come before the read, or the attachment could appear between the two.
		if known.Has(name) || entry.inFlight(time.Now(), g.watched.sawDeleted) {
			continue
		}
		_, err := g.kube.StorageV1().VolumeAttachments().Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			delete(entries, name)
		} else if err != nil {
			return fmt.Errorf("checking whether %s still exists: %w", name, err)
		}
	}
	return nil
}
