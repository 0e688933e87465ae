package emulator

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
)

// setFingerprint hashes what a client can write. Other resources change usedBy.
func setFingerprint[T any](v *T) {
	content := *v
	for _, name := range []string{"Fingerprint", "UsedBy"} {
		if f := field(&content, name); f.IsValid() {
			f.SetZero()
		}
	}
	sum := sha256.Sum256(encode(&content))
	field(v, "Fingerprint").SetString(base64.StdEncoding.EncodeToString(sum[:8]))
}

// checkFingerprint refuses a patch or update that did not start from old.
func (s *store[T]) checkFingerprint(request, old *T) error {
	if s.fingerprinted && field(request, "Fingerprint").String() != field(old, "Fingerprint").String() {
		return staleFingerprint()
	}
	return nil
}

func staleFingerprint() error {
	return refuse(http.StatusPreconditionFailed, "conditionNotMet", "CONDITION_NOT_MET", "Invalid fingerprint.")
}
