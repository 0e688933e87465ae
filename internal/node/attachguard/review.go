package attachguard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	admissionv1 "k8s.io/api/admission/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// Path is where the chart's webhook sends its requests.
	Path = "/admit/volumeattachments"

	// maxBody leaves room for the 256 KiB of annotations that an object may have.
	maxBody   = 1 << 20
	uidLength = 36
	// reviewTimeout is just short of the webhook's timeoutSeconds.
	reviewTimeout = 9 * time.Second
)

// ServeHTTP gives the guard's own failures an error status rather than a
// denial, which leaves them to the webhook's failure policy.
func (g *Guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer prometheus.NewTimer(g.metrics.duration).ObserveDuration()
	ctx, cancel := context.WithTimeout(r.Context(), reviewTimeout)
	defer cancel()
	review, attachment, err := decode(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		g.metrics.failed.Inc()
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	response, err := g.answer(ctx, review.Request, attachment)
	if err != nil {
		g.metrics.failed.Inc()
		g.log.Warn("Could not judge an attachment, so the failure policy will",
			zap.String("attachment", attachment.Name), zap.String("node", attachment.Spec.NodeName), zap.Error(err))
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}) // It fails only if the caller has gone.
}

func (g *Guard) answer(
	ctx context.Context, request *admissionv1.AdmissionRequest, attachment *storagev1.VolumeAttachment,
) (*admissionv1.AdmissionResponse, error) {
	err := g.admit(ctx, attachment, request.DryRun != nil && *request.DryRun)
	if full, ok := errors.AsType[*nodeFull](err); ok {
		g.metrics.refused.Inc()
		status := &metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: full.Error()}
		return &admissionv1.AdmissionResponse{UID: request.UID, Result: status}, nil
	} else if errors.Is(err, errBurst) {
		g.metrics.refused.Inc()
		status := &metav1.Status{Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests, Message: err.Error()}
		return &admissionv1.AdmissionResponse{UID: request.UID, Result: status}, nil
	} else if err != nil {
		return nil, err
	}
	g.metrics.admitted.Inc()
	return &admissionv1.AdmissionResponse{UID: request.UID, Allowed: true}, nil
}

func decode(body io.Reader) (review *admissionv1.AdmissionReview, attachment *storagev1.VolumeAttachment, err error) {
	review, attachment = &admissionv1.AdmissionReview{}, &storagev1.VolumeAttachment{}
	if err := json.NewDecoder(body).Decode(review); err != nil {
		return nil, nil, fmt.Errorf("want an AdmissionReview of at most %d bytes: %w", maxBody, err)
	}
	request := review.Request
	if request == nil || request.Operation != admissionv1.Create || request.Kind.Kind != "VolumeAttachment" {
		return nil, nil, errors.New("want a request to create a VolumeAttachment")
	}
	if err := json.Unmarshal(request.Object.Raw, attachment); err != nil {
		return nil, nil, fmt.Errorf("reading the VolumeAttachment: %w", err)
	}
	// These go into the ledger and into URLs, and the caller may be anyone.
	if !isName(attachment.Name) || !isName(attachment.Spec.NodeName) || len(attachment.UID) > uidLength {
		return nil, nil, errors.New("the VolumeAttachment's name, nodeName or uid is not valid")
	}
	return review, attachment, nil
}

func isName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

type metrics struct {
	admitted, refused, failed prometheus.Counter
	duration                  prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	reviews := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "gce_reconciler_attach_guard_reviews_total",
		Help: "Admission requests by result, dry runs included. The webhook's failure policy decides those that failed.",
	}, []string{"result"})
	return &metrics{
		admitted: reviews.WithLabelValues("admitted"),
		refused:  reviews.WithLabelValues("refused"),
		failed:   reviews.WithLabelValues("failed"),
		duration: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "gce_reconciler_attach_guard_review_duration_seconds",
			Help: "Time to answer an admission request, the wait behind the Node's other requests included.",
		}),
	}
}
