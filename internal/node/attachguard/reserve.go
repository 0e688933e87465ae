package attachguard

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// errBurst denies the request, and the caller retries. As a failure it could be admitted by the
// failure policy, just when the limit matters most.
var errBurst = errors.New("too many attachments to this Node are being admitted at once; try again")

func (g *Guard) reserve(ctx context.Context, c claim) error {
	// The retries for a Node that is plainly full cost no request.
	if err := c.fits(g.watched.on(c.node.Name), nil); err != nil {
		return err
	}
	queueing, cancel := context.WithTimeout(ctx, reviewTimeout/2)
	defer cancel()
	release, err := g.nodeLocks.take(queueing, c.node.Name)
	if err != nil {
		return errBurst
	}
	defer release()
	// A conflict means that another replica's write succeeded, so the retry needs no backoff.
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
	pruneErr := g.prune(ctx, entries, known)
	if err := c.fits(known, entries); err != nil && pruneErr != nil {
		return pruneErr
	} else if err != nil || c.dryRun {
		return err
	}
	name := c.attachment.Name
	entries[name] = entries[name].renewed(c.attachment.UID, g.watched.sawDeleted)
	return g.writeLedger(ctx, lease, c.node, entries)
}

// fits counts only the other attachments, so a repeated request takes no second slot.
// A request is not admitted just because the informer shows its name: that attachment
// may be gone, and another replica may have given its slot away.
func (c claim) fits(known sets.Set[string], entries ledger) error {
	others := known.Union(sets.KeySet(entries)).Delete(c.attachment.Name)
	if len(others) >= c.limit {
		return &nodeFull{node: c.node.Name, used: len(others), limit: c.limit}
	}
	return nil
}

// prune drops the entries whose attachments neither exist nor still can. It
// stops at a failed read. If a name is admitted again meanwhile, writing the ledger conflicts.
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

// nodeLocks queues a replica's requests by Node, so that their writes to the Node's ledger do not conflict.
type nodeLocks struct {
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	turn    chan struct{}
	members int
}

func newNodeLocks() *nodeLocks { return &nodeLocks{queues: map[string]*queue{}} }

func (t *nodeLocks) take(ctx context.Context, node string) (release func(), err error) {
	q := t.join(node)
	select {
	case q.turn <- struct{}{}:
		return func() {
			<-q.turn
			t.leave(node)
		}, nil
	case <-ctx.Done():
		t.leave(node)
		return nil, ctx.Err()
	}
}

func (t *nodeLocks) join(node string) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues[node] == nil {
		t.queues[node] = &queue{turn: make(chan struct{}, 1)}
	}
	t.queues[node].members++
	return t.queues[node]
}

func (t *nodeLocks) leave(node string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues[node].members--; t.queues[node].members == 0 {
		delete(t.queues, node)
	}
}
