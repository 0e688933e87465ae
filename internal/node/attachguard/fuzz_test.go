package attachguard

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	storagev1 "k8s.io/api/storage/v1"
)

func FuzzAdmissionRequest(f *testing.F) {
	good := reviewOf(newAttachment("disk"), false)
	for _, body := range [][]byte{
		good, good[:len(good)/2], []byte("null"), bytes.Replace(good, []byte("CREATE"), []byte("DELETE"), 1),
		changed(func(a *storagev1.VolumeAttachment) { a.Spec.NodeName = "../node" }),
		[]byte(`{"request":{"operation":"CREATE","kind":{"kind":"VolumeAttachment"},"object":null}}`),
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		review, attachment, err := decode(bytes.NewReader(body))
		if err != nil {
			return
		}
		if review.Request.Operation != admissionv1.Create {
			t.Errorf("accepted a request to %s", review.Request.Operation)
		}
		for _, name := range []string{attachment.Name, attachment.Spec.NodeName} {
			if strings.Trim(name, ".") == "" || url.PathEscape(name) != name {
				t.Errorf("accepted the name %q, which would change a URL", name)
			}
		}
		var stored ledger
		text, _ := json.Marshal(ledger{attachment.Name: {UID: attachment.UID}})
		if err := json.Unmarshal(text, &stored); err != nil || stored[attachment.Name].UID != attachment.UID || len(text) > 1024 {
			t.Errorf("the ledger %s is too large, or was read back as %v, %v", text, stored, err)
		}
	})
}
