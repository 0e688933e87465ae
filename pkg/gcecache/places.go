package gcecache

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// A volume or a Node can name any project and region, and thousands can name ones that refuse us. So
// reads of a place that has never answered take turns, and its shards go when their readers have gone.

const (
	// Each kind has turns for a shard's first batch, and apart from those for its retries, which never end.
	firstTurns, retryTurns = 3, 1
	// A batch that fails keeps its turn for this long, so at most 60 batches of a kind fail in a minute.
	turnAfterFailure = 4 * time.Second
)

// turns are two semaphores.
type turns struct{ first, retry chan struct{} }

func newTurns() turns { return turns{make(chan struct{}, firstTurns), make(chan struct{}, retryTurns)} }

// places tells the regions and global scopes that we know to be readable from the rest.
type places struct {
	// allKnown is set if we were not told which project is the cluster's.
	allKnown bool
	// knownScopes holds the cluster's own, and each gce.Scope that has answered.
	knownScopes sync.Map
}

func newPlaces(opts Options) *places {
	p := &places{allKnown: opts.Project == ""}
	for _, project := range []string{opts.Project, opts.NetworkProject} {
		p.noteAnswer(gce.Global(project))
		p.noteAnswer(gce.Regional(project, opts.Region))
	}
	return p
}

func (p *places) known(scope gce.Scope) bool {
	_, known := p.knownScopes.Load(gce.Regional(scope.Project, scope.Region))
	return known || p.allKnown
}

func (p *places) noteAnswer(scope gce.Scope) {
	p.knownScopes.Store(gce.Regional(scope.Project, scope.Region), true)
}

// awaitTurn blocks until the shard may read, or ctx ends. The caller passes the read's error to endTurn.
func (s *shard[V]) awaitTurn(ctx context.Context) (endTurn func(error)) {
	if s.cache.places.known(s.scope) {
		return func(error) {}
	}
	turns := s.turns.first
	if f, _ := s.health(); f != (failures{}) {
		turns = s.turns.retry
	}
	slow := time.AfterFunc(slowAfter, func() {
		s.reportError(fmt.Errorf("%w: reads of project %s wait behind those of projects and regions that refuse us", ErrSlow, s.scope.Project))
	})
	defer slow.Stop()
	select {
	case turns <- struct{}{}:
	case <-ctx.Done():
		return func(error) {}
	}
	return func(err error) {
		if err == nil {
			<-turns
		} else {
			time.AfterFunc(turnAfterFailure, func() { <-turns })
		}
	}
}

// retireIfUnused takes an empty shard of an unknown place out of its table.
func (s *shard[V]) retireIfUnused() (retired bool) {
	if s.cache.places.known(s.scope) {
		return false
	}
	s.shardsMu.Lock()
	defer s.shardsMu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = len(s.entries) == 0 && len(s.followers) == 0 && s.reading == 0
	if s.retired {
		delete(s.shards, s.scope)
		s.cache.factsByZone.Delete(s.scope)
	}
	return s.retired
}
