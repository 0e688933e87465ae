package gce_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (w *world) pullChanges() (changes []gce.Change) {
	w.Helper()
	pass(0)
	w.must(errOf(w.client.PullChanges(w.Context(), w.Config().Subscription(), func(c gce.Change) { changes = append(changes, c) })))
	equal(w, "unacknowledged messages", w.Unacknowledged(), 0)
	return changes
}

func TestAuditEntriesNameTheirResourceByProjectID(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.SetLogSink(emulator.LogSink{On: true})
		w.must(w.SetStatus(zone.Zone, vm.Name, "TERMINATED"))
		w.LogSystemEvent(zone.Zone, vm.Name, "preempted")
		w.must(w.addToPool())
		w.must(w.Firewalls.Delete("", rule.Name))
		instance, own := gce.Ref{Kind: gce.KindInstance, Key: vm}, gce.Change{Ref: gce.Ref{Kind: gce.KindTargetPool, Key: pool}, Own: true}
		equal(w, "changes", w.pullChanges(), []gce.Change{
			{Ref: instance}, {Ref: instance, BySystem: true}, own, own, {Ref: gce.Ref{Kind: gce.KindFirewall, Key: rule}},
		})
	})
}

func TestMessagesThatAreNoEntriesAreAcknowledgedAndDropped(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		entry := func(resource string) string { return `{"protoPayload":{"resourceName":"` + resource + `"}}` }
		for _, data := range []string{
			"", "plain text", "null", "[]", `{"protoPayload":7}`, entry(""), entry("projects/proj"),
			entry("projects/proj/zones/us-central1-a/instances/.*"), entry("projects/a b/global/firewalls/rule"),
			"\r\n " + entry("projects/proj/regions/us-central1/healthChecks/check"),
		} {
			w.Publish([]byte(data))
		}
		equal(w, "changes", w.pullChanges(), []gce.Change{{Ref: gce.Ref{Kind: gce.KindRegionalHealthCheck, Key: region.Key("check")}}})
	})
}

func TestASubscriptionIsCheckedWithoutTakingAMessage(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		name := w.Config().Subscription()
		w.Publish([]byte("kept"))
		w.must(w.client.CheckSubscription(w.Context(), name))
		w.SetGrants(emulator.Grants{"proj": {gce.ConsumePermission}})
		w.must(w.client.CheckSubscription(w.Context(), name))
		equal(w, "a missing one fails", w.client.CheckSubscription(w.Context(), name+"-2") != nil, true)
		w.SetGrants(emulator.Grants{"proj": {"pubsub.subscriptions.get"}})
		equal(w, "one without the right fails", errors.Is(w.client.CheckSubscription(w.Context(), name), gce.ErrForbidden), true)
		equal(w, "messages", w.Unacknowledged(), 1)
	})
}

func TestThePubSubEmulatorGetsNoToken(t *testing.T) {
	seen := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.URL.Path + r.Header.Get("Authorization")
		_, _ = w.Write([]byte("{}"))
	}))
	defer server.Close()
	client, err := gce.New(t.Context(), gce.Options{
		TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "secret"}), Endpoint: server.URL + "/elsewhere/compute/v1/",
		PubSubEmulatorHost: strings.TrimPrefix(server.URL, "http://"),
	})
	if err == nil {
		_, err = client.PullChanges(t.Context(), "projects/p/subscriptions/events", nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the request", <-seen, "/v1/projects/p/subscriptions/events:pull")
}

func TestValidSubscription(t *testing.T) {
	for name, want := range map[string]bool{
		"projects/proj/subscriptions/Cluster_1.events": true, "projects/example.com:proj/subscriptions/abc": true,
		"events": false, "projects/proj/topics/events": false, "projects/proj/subscriptions/abc:seek?": false,
		"projects/../subscriptions/abc": false, "projects/proj/subscriptions/abc/": false,
	} {
		equal(t, name, gce.ValidSubscription(name), want)
	}
}
