package harness

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gce-reconciler/gce-reconciler/internal/node/attachguard"
)

// ServeGuard registers the release's webhook. No Service is routed here, so a
// proxy on loopback takes its place: it sends requests to each replica in turn,
// and checks their certificate as the API server would have.
func (e *Env) ServeGuard(ctx context.Context, release *Release, replicas ...*Replica) error {
	var config admissionv1.ValidatingWebhookConfiguration
	if err := release.object("attach-guard.yaml", "ValidatingWebhookConfiguration", &config); err != nil {
		return err
	}
	client := &config.Webhooks[0].ClientConfig
	proxy := httptest.NewTLSServer(roundRobin(*client, replicas))
	e.onStop(func(ctx context.Context) error {
		defer proxy.Close()
		return errors.Join(
			e.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(ctx, config.Name, metav1.DeleteOptions{}),
			e.Kube.CoordinationV1().Leases(attachguard.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}),
			e.deleteAttachments(ctx),
		)
	})
	*client = admissionv1.WebhookClientConfig{
		URL:      new(proxy.URL + *client.Service.Path),
		CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}),
	}
	document, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	if err := e.apply(ctx, bytes.NewReader(document)); err != nil {
		return err
	}
	return Eventually(ctx, e.guardAsked(replicas[0]))
}

func roundRobin(client admissionv1.WebhookClientConfig, replicas []*Replica) http.Handler {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(client.CABundle)
	host := fmt.Sprintf("%s.%s.svc", client.Service.Name, client.Service.Namespace)
	var requests atomic.Int64
	return &httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: host}, ForceAttemptHTTP2: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			replica := replicas[requests.Add(1)%int64(len(replicas))]
			r.Out.URL.Scheme, r.Out.URL.Host = "https", fmt.Sprintf("%s:%d", loopback, replica.port)
		},
	}
}

// guardAsked checks, with a dry run, that the API server has taken up the webhook.
func (e *Env) guardAsked(replica *Replica) Check {
	return func(ctx context.Context) error {
		if err := e.CreateAttachment(ctx, "probe", "nowhere", metav1.DryRunAll); err != nil {
			return err
		}
		admitted, err := replica.Reviews(ctx, "admitted")
		if err == nil && admitted == 0 {
			return errors.New("the guard has admitted nothing")
		}
		return err
	}
}

// Reviews returns how many admission requests the replica has admitted, refused or failed.
func (r *Replica) Reviews(ctx context.Context, result string) (n int, err error) {
	metrics, err := r.Metrics(ctx)
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(metrics, fmt.Sprintf("gce_reconciler_attach_guard_reviews_total{result=%q} ", result))
	if _, err := fmt.Sscan(value, &n); err != nil {
		return 0, fmt.Errorf("reading the count of %s reviews: %w", result, err)
	}
	return n, nil
}
