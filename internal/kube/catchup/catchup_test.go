package catchup

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

func node(name, version string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func nodeList(version string, nodes ...*corev1.Node) *corev1.NodeList {
	list := &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: version}}
	for _, item := range nodes {
		list.Items = append(list.Items, *item)
	}
	return list
}

// listThenWatch keeps an informer from asking for its first list as a stream.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// startInformer returns an informer that has listed Node "a" at version 10, and its watch.
func startInformer(t *testing.T) (cache.SharedIndexInformer, *watch.RaceFreeFakeWatcher) {
	events := watch.NewRaceFreeFake()
	informer := cache.NewSharedIndexInformer(listThenWatch{&cache.ListWatch{
		ListFunc:  func(metav1.ListOptions) (runtime.Object, error) { return nodeList("10", node("a", "5")), nil },
		WatchFunc: func(metav1.ListOptions) (watch.Interface, error) { return events, nil },
	}}, &corev1.Node{}, 0, nil)
	go informer.RunWithContext(t.Context())
	synctest.Wait()
	return informer, events
}

// catchesUp reports whether Wait returns by itself within five minutes.
func catchesUp(t *testing.T, source Source, rewatch func()) bool {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	NewWaiter(zap.NewNop(), prometheus.NewRegistry(), rewatch).Wait(ctx, []Source{source})
	return ctx.Err() == nil
}

func TestAnInformerHasCaughtUpOnlyWhenItKnowsWhatTheListHolds(t *testing.T) {
	for name, tc := range map[string]struct {
		listed *corev1.NodeList
		want   bool
	}{
		"nothing has changed":          {nodeList("10", node("a", "5")), true},
		"only other resources changed": {nodeList("20", node("a", "5")), true},
		"the informer is ahead":        {nodeList("4"), true},
		"a Node was added":             {nodeList("20", node("a", "5"), node("b", "15")), false},
		"a Node was changed":           {nodeList("20", node("a", "15")), false},
		"a Node was deleted":           {nodeList("20"), false},
		"a Node took another's place":  {nodeList("20", node("b", "15")), false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				informer, _ := startInformer(t)
				list := func(context.Context, metav1.ListOptions) (*corev1.NodeList, error) { return tc.listed, nil }
				if got := catchesUp(t, SourceOf("nodes", informer, list), nil); got != tc.want {
					t.Errorf("caught up: got %v, want %v", got, tc.want)
				}
			})
		})
	}
}

func TestAStalledWatchIsOpenedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		informer, events := startInformer(t)
		list := func(context.Context, metav1.ListOptions) (*corev1.NodeList, error) {
			return nodeList("20", node("a", "5"), node("b", "15")), nil
		}
		rewatches := 0
		caughtUp := catchesUp(t, SourceOf("nodes", informer, list), func() {
			rewatches++
			events.Add(node("b", "15"))
		})
		if !caughtUp || rewatches != 1 {
			t.Errorf("caught up is %v after %d new watches, want true after 1", caughtUp, rewatches)
		}
	})
}

func TestAListThatFailsOrHangsIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		informer, _ := startInformer(t)
		lists := 0
		list := func(ctx context.Context, _ metav1.ListOptions) (*corev1.NodeList, error) {
			lists++
			switch lists {
			case 1:
				return nil, errors.New("connection refused")
			case 2:
				<-ctx.Done()
				return nil, ctx.Err()
			default:
				return nodeList("10", node("a", "5")), nil
			}
		}
		caughtUp := catchesUp(t, SourceOf("nodes", informer, list), nil)
		synctest.Wait()
		if !caughtUp || lists != 3 {
			t.Errorf("caught up is %v after %d lists, want true after 3", caughtUp, lists)
		}
	})
}
