package loadbalancers_test

import (
	"net/http"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

func TestAnInsertOfUnknownOutcomeIsNotLeftBehind(t *testing.T) {
	for part, method := range map[string]string{"its own": "addresses.insert", "a shared one": "httpHealthChecks.insert"} {
		t.Run(part, func(t *testing.T) {
			run(t, func(w *world) {
				w.startWithNodes()
				w.GCE.Inject(emulator.Fault{Method: method, DelayOperation: 18 * time.Second})
				begun := make(chan struct{})
				begin := sync.OnceFunc(func() {
					w.GCE.Inject(emulator.Fault{Method: "*Operations.wait", Status: http.StatusServiceUnavailable})
					close(begun)
				})
				w.GCE.OnWrite(func(write emulator.Write) {
					if write.Method == method {
						begin()
					}
				})
				w.add("web")
				<-begun
				w.remove("web")
				w.Pass(3 * time.Second)
				w.GCE.ClearFaults()
				w.Pass(2 * settle)
				expect(w, "whether the Service has gone", w.service("web") == nil, true)
				w.expectLeft()
			})
		})
	}
}

func TestRefusalsForOurOwnUnseenPoolDoNotStrandASharedCheck(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		w.GCE.Inject(emulator.Fault{Method: "targetPools.insert", DelayReply: 28 * time.Second, Count: 1})
		w.add("web")
		w.Pass(6 * time.Second)
		w.edit("web", local)
		w.Pass(2 * settle)
		w.remove("web")
		w.Pass(2 * settle)
		w.expectLeft()
	})
}

func TestALateDeleteByAnEarlierLeaderIsUndoneBeforeTheRefresh(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		lb := w.create("web", kind)
		ip := w.ip("web")
		w.GCE.Inject(emulator.Fault{Method: "forwardingRules.delete", Name: lb, Count: 1, DelayOperation: 15 * time.Second})
		w.edit("web", ports(tcp(81)))
		w.stopAt("forwardingRules.delete", lb)
		w.edit("web", ports(tcp(80)))
		w.launch()
		w.Pass(30 * time.Second)
		expect(w, "IP", w.expectServed("web"), ip)
		w.expectRest()
	})
}

// awaitWrite returns once GCE has accepted a write of this method to the named resource.
func (w *world) awaitWrite(method, name string) {
	w.T.Helper()
	accepted := make(chan struct{})
	accept := sync.OnceFunc(func() { close(accepted) })
	w.GCE.OnWrite(func(write emulator.Write) {
		if write.Method == method && path.Base(write.Path) == name {
			accept()
		}
	})
	select {
	case <-accepted:
	case <-time.After(time.Hour):
		w.T.Fatalf("there was no %s of %s", method, name)
	}
}

// stopAt stops the leader as GCE accepts such a write.
func (w *world) stopAt(method, name string) {
	w.T.Helper()
	w.awaitWrite(method, name)
	w.stop()
}
