package gceconf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"
)

const vmTokenReply = `{"access_token":"vm-SECRET","expires_in":3600,"token_type":"Bearer"}`

// tokenTwice asks twice, so that request counts show whether tokens are kept.
func tokenTwice(t *testing.T, lines string) (string, error) {
	t.Helper()
	source, err := mustRead(t, "[global]\n"+lines).TokenSource(t.Context())
	if err != nil {
		return "", err
	}
	if _, err := source.Token(); err != nil {
		return "", err
	}
	token, err := source.Token()
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

func TestTheVMsTokenIsTheDefault(t *testing.T) {
	requests := fakeMetadata(t, map[string]string{tokenEntry: vmTokenReply})
	if got, err := tokenTwice(t, ""); got != "vm-SECRET" || requests.Load() != 1 {
		t.Errorf("got %q, %v in %d requests", got, err, requests.Load())
	}
}

func TestTokenURLExchangesTheBodyAsTheVM(t *testing.T) {
	fakeMetadata(t, map[string]string{tokenEntry: vmTokenReply})
	seen := make(chan string, 2)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprintf("%s|%s|%s|%s", r.Method, r.Header.Get("Authorization"), r.Header.Get("Content-Type"), body)
		fmt.Fprintf(w, `{"accessToken":"issued","expireTime":%q}`, time.Now().Add(time.Hour).Format(time.RFC3339))
	}))
	defer issuer.Close()

	got, err := tokenTwice(t, "token-url = "+issuer.URL+"\n"+`token-body = "{\"Cluster\":1}"`)
	if got != "issued" || len(seen) != 1 {
		t.Fatalf("got %q, %v in %d requests", got, err, len(seen))
	}
	if got, want := <-seen, `POST|Bearer vm-SECRET||{"Cluster":1}`; got != want {
		t.Errorf("request %s, want %s", got, want)
	}
}

func TestTokenErrorsHoldNoSecret(t *testing.T) {
	fakeMetadata(t, map[string]string{tokenEntry: vmTokenReply})
	for want, handler := range map[string]http.HandlerFunc{
		"status 403": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "SECRET", http.StatusForbidden) },
		"status 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/next", http.StatusTemporaryRedirect)
		},
		"not JSON": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"accessToken":"SECRET","expireTime":"SECRET"}`)
		},
		"at most 1 MiB": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, strings.Repeat(" ", maxTokenReply), `{"accessToken":"SECRET","expireTime":"2100-01-01T00:00:00Z"}`)
		},
		"EOF": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		issuer := httptest.NewServer(handler)
		_, err := tokenTwice(t, "token-body = SECRET\ntoken-url = "+issuer.URL+"?key=SECRET")
		issuer.Close()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}

func TestDefaultCredentialsLeaveTheMetadataServerAlone(t *testing.T) {
	requests := fakeMetadata(t, nil)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"access_token":"federated","expires_in":3600,"token_type":"Bearer"}`)
	}))
	defer issuer.Close()
	subject, file := filepath.Join(t.TempDir(), "subject"), filepath.Join(t.TempDir(), "credentials.json")
	account := fmt.Sprintf(`{"type":"external_account","audience":"test","token_url":%q,"credential_source":{"file":%q},
		"subject_token_type":"urn:ietf:params:oauth:token-type:jwt"}`, issuer.URL, subject)
	if err := errors.Join(os.WriteFile(subject, []byte("jwt"), 0o600), os.WriteFile(file, []byte(account), 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)

	for _, config := range []string{`token-url = "nil"`, ""} {
		if got, err := tokenTwice(t, config); got != "federated" || requests.Load() != 0 {
			t.Errorf("%q: got %q, %v with %d metadata requests", config, got, err, requests.Load())
		}
	}
}

func TestFailingIssuerIsThrottledAndGoesUnnoticedUntilExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outage, fetches := errors.New("outage"), 0
		cache := newTokenCache(t.Context(), func(context.Context) (*oauth2.Token, error) {
			if fetches++; fetches > 1 {
				return nil, outage
			}
			return &oauth2.Token{AccessToken: "t", Expiry: time.Now().Add(time.Hour)}, nil
		}, tokenURLInterval)
		ask := func(wait time.Duration, wantErr error, wantFetches int) {
			t.Helper()
			time.Sleep(wait)
			for range 100 {
				if _, err := cache.Token(); !errors.Is(err, wantErr) {
					t.Fatalf("got %v, want %v", err, wantErr)
				}
			}
			if fetches != wantFetches {
				t.Fatalf("%d fetches, want %d", fetches, wantFetches)
			}
		}
		ask(0, nil, 1)
		ask(59*time.Minute, nil, 2)
		ask(time.Minute, outage, 2+tokenBurst)
		ask(tokenURLInterval, outage, 3+tokenBurst)
	})
}

func TestHungIssuerTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := newTokenCache(t.Context(), func(ctx context.Context) (*oauth2.Token, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}, time.Second)
		if _, err := cache.Token(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
