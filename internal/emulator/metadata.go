package emulator

import (
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"
)

// Token is a bearer token that every emulator accepts.
const Token = "emulator-token"

const (
	metadataPath  = "/computeMetadata/v1/"
	tokenLifetime = time.Hour
)

// AllowToken makes the Compute API accept a bearer token.
func (e *Emulator) AllowToken(token string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tokens[token] = time.Time{}
}

func expired(expiry time.Time) bool { return !expiry.IsZero() && time.Now().After(expiry) }

func (e *Emulator) authenticate(r *http.Request) error {
	token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !ok {
		return refuse(http.StatusUnauthorized, "required", "", "Login Required.")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if expiry, known := e.tokens[token]; !known || expired(expiry) {
		return refuse(http.StatusUnauthorized, "authError", "", "Invalid Credentials")
	}
	return nil
}

func (e *Emulator) issueToken() string {
	token := "emulator." + rand.Text()
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.tokens, func(_ string, expiry time.Time) bool { return expired(expiry) })
	e.tokens[token] = time.Now().Add(tokenLifetime)
	return token
}

func (e *Emulator) serveMetadata() {
	cfg := e.cfg
	number := cfg.ProjectNumber(cfg.Project)
	values := map[string]string{
		"project/project-id":                      cfg.Project,
		"project/numeric-project-id":              fmt.Sprint(number),
		"instance/zone":                           fmt.Sprintf("projects/%d/zones/%s", number, cfg.Zones[0]),
		"instance/network-interfaces/0/network":   fmt.Sprintf("projects/%d/networks/%s", cfg.ProjectNumber(cfg.NetworkProject), cfg.Network),
		"instance/service-accounts/default/email": fmt.Sprintf("%d-compute@developer.gserviceaccount.com", number),
	}
	e.mux.HandleFunc("GET "+metadataPath, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Metadata-Flavor", "Google")
		switch path := strings.TrimPrefix(r.URL.Path, metadataPath); {
		case r.Header.Get("Metadata-Flavor") != "Google":
			http.Error(w, "Missing Metadata-Flavor:Google header.", http.StatusForbidden)
		case path == "instance/service-accounts/default/token":
			writeJSON(w, r, http.StatusOK, fmt.Appendf(nil,
				`{"access_token":%q,"expires_in":%d,"token_type":"Bearer"}`, e.issueToken(), int(tokenLifetime.Seconds())))
		case values[path] != "":
			w.Header().Set("Content-Type", "application/text")
			_, _ = io.WriteString(w, values[path])
		default:
			http.NotFound(w, r)
		}
	})
}
