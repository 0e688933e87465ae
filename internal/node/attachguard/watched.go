package attachguard

import (
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
)

const byNode = "attachguard/node"

// watched is what this replica's informers have told it, which may be late.
type watched struct {
	nodes       corelisters.NodeLister
	attachments cache.Indexer
	synced      func() bool
	// deleted holds UIDs until their ledger entries would lapse by age anyway.
	deleted *utilcache.Expiring
}

func watch(factory informers.SharedInformerFactory) (*watched, error) {
	nodes, attachments := factory.Core().V1().Nodes(), factory.Storage().V1().VolumeAttachments().Informer()
	w := &watched{nodes: nodes.Lister(), attachments: attachments.GetIndexer(), synced: attachments.HasSynced, deleted: utilcache.NewExpiring()}
	if err := attachments.AddIndexers(cache.Indexers{byNode: runner.IndexBy(attachlimit.NodeOf)}); err != nil {
		return nil, err
	}
	_, err := attachments.AddEventHandler(runner.OnChange(w.noteDeleted))
	return w, err
}

func (w *watched) noteDeleted(before, after *storagev1.VolumeAttachment) {
	if after == nil {
		w.deleted.Set(before.UID, nil, createWindow)
	}
}

func (w *watched) sawDeleted(uid types.UID) bool {
	_, saw := w.deleted.Get(uid)
	return saw
}

// on returns the names of a Node's attachments, those being deleted included.
func (w *watched) on(node string) sets.Set[string] {
	names, _ := w.attachments.IndexKeys(byNode, node) // It fails only for an unknown index.
	return sets.New(names...)
}
