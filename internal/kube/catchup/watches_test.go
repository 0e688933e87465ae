package catchup

import (
	"net/http"
	"net/http/httptest"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// An informer resumes a watch that has ended cleanly. After an error it backs off and reads everything again.
func TestAWatchThatWeEndEndsWithoutAnError(t *testing.T) {
	for name, http2 := range map[string]bool{"HTTP/1": false, "HTTP/2": true} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}))
			server.EnableHTTP2 = http2
			server.StartTLS()
			defer server.Close()
			watches := &Watches{}
			client, err := typedcore.NewForConfig(&rest.Config{Host: server.URL, Transport: watches.Wrap(server.Client().Transport)})
			if err != nil {
				t.Fatal(err)
			}
			stream, err := client.Nodes().Watch(t.Context(), metav1.ListOptions{})
			if err != nil {
				t.Fatal(err)
			}

			watches.EndAll()
			for event := range stream.ResultChan() {
				t.Errorf("got a %s event, want none: %v", event.Type, event.Object)
			}
		})
	}
}
