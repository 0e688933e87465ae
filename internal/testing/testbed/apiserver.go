package testbed

import (
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/memkube"
)

// apiServer counts the writes to an API in memory, and can refuse them.
type apiServer struct {
	*memkube.Store

	mu     sync.Mutex
	writes []string
	// withheld is the answer to every list of NodeGroups, if set.
	withheld  error
	intercept func(clienttesting.Action) error
	// stalls are those of every process.
	stalls *stalls
}

func newAPIServer() *apiServer {
	return &apiServer{Store: memkube.NewStore(), stalls: newStalls()}
}

// KubeWrites returns the controllers' writes since the last reset, refused or
// not, each like "patch nodes/status".
func (b *Bed) KubeWrites() []string {
	b.api.mu.Lock()
	defer b.api.mu.Unlock()
	return slices.Clone(b.api.writes)
}

// ErrReplyLost, from the check of InterceptWrites, lets a write through and then fails it.
var ErrReplyLost = errors.New("the API server's reply was lost")

// InterceptWrites calls check before each write of a controller. An error refuses the write.
func (b *Bed) InterceptWrites(check func(clienttesting.Action) error) {
	b.api.mu.Lock()
	defer b.api.mu.Unlock()
	b.api.intercept = check
}

func (s *apiServer) resetWrites() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writes = nil
}

func (s *apiServer) client(process *stalls) *fake.Clientset {
	client := &fake.Clientset{}
	s.connect(&client.Fake, process)
	return client
}

// connect serves a process's client or, if process is nil, the test's own.
func (s *apiServer) connect(client *clienttesting.Fake, process *stalls) {
	counted := process != nil
	client.ReactionChain, client.WatchReactionChain = nil, nil
	client.AddReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		var verdict error
		if verb := action.GetVerb(); counted && verb != "get" && verb != "list" {
			verdict = s.admit(action)
		}
		if verdict != nil && !errors.Is(verdict, ErrReplyLost) {
			return true, nil, verdict
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		handled, object, err := s.serve(action)
		if verdict != nil {
			return true, nil, verdict
		}
		return handled, object, err
	})
	client.AddWatchReactor("*", func(action clienttesting.Action) (bool, watch.Interface, error) {
		_, watcher, err := s.ServeWatch(action)
		if err == nil && counted {
			watcher = stallable(action.GetResource().Resource, watcher, s.stalls, process)
		}
		return true, watcher, err
	})
}

func (s *apiServer) admit(action clienttesting.Action) error {
	write := action.GetVerb() + " " + action.GetResource().Resource
	if sub := action.GetSubresource(); sub != "" {
		write += "/" + sub
	}
	s.mu.Lock()
	s.writes = append(s.writes, write)
	intercept := s.intercept
	s.mu.Unlock()
	if intercept == nil {
		return nil
	}
	return intercept(action)
}
