package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const (
	lookInterval = 100 * time.Millisecond
	// quietLooks outlast the host set's 1.5 s burst, the one timer that no queue knows of.
	// Counting looks, and not time, keeps a stalled process from seeming at rest.
	quietLooks = 20
)

// restWatch tells when the controllers have done all that they can.
type restWatch struct {
	work  *activity
	cache *gcecache.Cache
	kube  *kubeCopy
	gce   *gce.Rehearsal

	syncs, writes int
	lastWrite     time.Time
}

// await returns at rest or when ctx ends, with what is unfinished.
func (w *restWatch) await(ctx context.Context) []string {
	w.lastWrite = time.Now()
	for quiet := 0; quiet < quietLooks; quiet++ {
		select {
		case <-ctx.Done():
			return append([]string{"the controllers were not at rest within --timeout"}, w.unfinished()...)
		case <-time.After(lookInterval):
		}
		if w.stirring() {
			quiet = 0
		}
	}
	return w.unfinished()
}

func (w *restWatch) stirring() bool {
	if writes := int(w.kube.writes.Load()) + len(w.gce.Writes()); writes != w.writes {
		w.writes, w.lastWrite = writes, time.Now()
	}
	syncs, expecting := w.work.progress(w.lastWrite)
	synced := syncs != w.syncs
	w.syncs = syncs
	// The client has retried a read that failed, so only the others are waited for.
	reading := slices.ContainsFunc(w.cache.Backlogs(), func(b gcecache.Backlog) bool { return b.Err == nil })
	return synced || expecting || reading || w.kube.loading.Load() > 0
}

func (w *restWatch) unfinished() (lines []string) {
	for _, b := range w.cache.Backlogs() {
		line := fmt.Sprintf("%s of %s in %s could not be read", b.Kind, b.Scope.Project, b.Scope.Location())
		if b.Err != nil {
			line += ": " + b.Err.Error()
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return append(lines, w.work.unfinished()...)
}
