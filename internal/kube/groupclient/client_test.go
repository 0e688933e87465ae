package groupclient

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

const collection = "/apis/gce-reconciler.dev/v1alpha1/nodegroups"

func groupJSON(name, replicas string) string {
	return fmt.Sprintf(`{"apiVersion":"gce-reconciler.dev/v1alpha1","kind":"NodeGroup",`+
		`"metadata":{"name":%q,"resourceVersion":"7"},"spec":{"replicas":%s}}`, name, replicas)
}

func newClient(t *testing.T, handler http.HandlerFunc) Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	// The process's configuration prefers protobuf.
	config := &rest.Config{Host: server.URL}
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestMalformedNodeGroupsStopNeitherAListNorAWatch(t *testing.T) {
	client := newClient(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case r.URL.Path != collection || query.Has("sendInitialEvents"):
			w.WriteHeader(http.StatusBadRequest)
		case !query.Has("watch"):
			fmt.Fprintf(w, `{"apiVersion":"gce-reconciler.dev/v1alpha1","kind":"NodeGroupList",`+
				`"metadata":{"resourceVersion":"7"},"items":[%s,%s]}`,
				groupJSON("bad-listed", `"three"`), groupJSON("listed", "3"))
		default:
			for _, object := range []string{groupJSON("bad-watched", "4294967296"), groupJSON("watched", "3")} {
				fmt.Fprintf(w, `{"type":"ADDED","object":%s}`+"\n", object)
			}
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	})
	informer, err := client.NewInformer(nil)
	if err != nil {
		t.Fatal(err)
	}
	added := make(chan *v1alpha1.NodeGroup, 4)
	handler := cache.ResourceEventHandlerFuncs{AddFunc: func(object any) { added <- object.(*v1alpha1.NodeGroup) }}
	if _, err := informer.AddEventHandler(handler); err != nil {
		t.Fatal(err)
	}
	go informer.RunWithContext(t.Context())

	for count := range cap(added) {
		select {
		case group := <-added:
			err := Malformed(group)
			if strings.HasPrefix(group.Name, "bad-") {
				if err == nil || !strings.Contains(err.Error(), "replicas") {
					t.Errorf("%s has the error %v, want one that names replicas", group.Name, err)
				}
			} else if err != nil || group.Spec.Replicas != 3 {
				t.Errorf("%s has %d replicas and the error %v, want 3 and none", group.Name, group.Spec.Replicas, err)
			}
			if group.Kind != "NodeGroup" {
				t.Errorf("%s has the kind %q, want NodeGroup", group.Name, group.Kind)
			}
		case <-time.After(time.Minute):
			t.Fatalf("the informer got %d NodeGroups, want %d", count, cap(added))
		}
	}
}

func TestStatusIsSentAsJSONToItsSubresource(t *testing.T) {
	client := newClient(t, func(w http.ResponseWriter, r *http.Request) {
		if got, want := r.Method+" "+r.URL.Path, "PUT "+collection+"/pool/status"; got != want {
			t.Errorf("the request is %s, want %s", got, want)
		}
		var sent v1alpha1.NodeGroup
		if err := json.NewDecoder(r.Body).Decode(&sent); err != nil || sent.Kind != "NodeGroup" || sent.Status.Replicas != 2 {
			t.Errorf("the body is %+v with the error %v, want a NodeGroup with 2 replicas", sent, err)
		}
		fmt.Fprint(w, groupJSON("pool", "3"))
	})
	group := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "pool"}, Status: v1alpha1.NodeGroupStatus{Replicas: 2}}
	written, err := client.UpdateStatus(t.Context(), group, metav1.UpdateOptions{})
	if err != nil || written.ResourceVersion != "7" {
		t.Errorf("got %+v and %v, want resource version 7", written, err)
	}
}
