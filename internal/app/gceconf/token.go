package gceconf

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"cloud.google.com/go/auth/credentials"
	"golang.org/x/oauth2"
)

const (
	// defaultCredentials is the token-url that selects Application Default Credentials.
	defaultCredentials = "nil"
	cloudPlatformScope = "https://www.googleapis.com/auth/cloud-platform"
	maxTokenReply      = 1 << 20

	googleTokenInterval = time.Second
	// cloud-provider-gcp calls token-url at this rate, and the services behind it may rely on that.
	tokenURLInterval = 20 * time.Second
)

// A fetcher gets one new token. Its errors never quote a reply that could hold one.
type fetcher func(context.Context) (*oauth2.Token, error)

// TokenSource returns the credentials that token-url selects. No token is
// fetched until one is needed, and none after ctx ends.
func (c *Config) TokenSource(ctx context.Context) (oauth2.TokenSource, error) {
	// OpenShift mounts credentials and names them in this variable, but sets no token-url.
	if c.tokenURL == defaultCredentials || (c.tokenURL == "" && os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") != "") {
		fetch, err := fromDefaultCredentials()
		if err != nil {
			return nil, fmt.Errorf("token-url = nil or GOOGLE_APPLICATION_CREDENTIALS asks for "+
				"Application Default Credentials, which are unusable: %w", err)
		}
		return newTokenCache(ctx, fetch, googleTokenInterval), nil
	}
	vm := newTokenCache(ctx, fromMetadata(), googleTokenInterval)
	if c.tokenURL == "" {
		return vm, nil
	}
	return newTokenCache(ctx, fromTokenURL(c.tokenURL, c.tokenBody, vm), tokenURLInterval), nil
}

// UseDefaultCredentials selects Application Default Credentials, whatever token-url says.
func (c *Config) UseDefaultCredentials() { c.tokenURL, c.tokenBody = defaultCredentials, "" }

func fromDefaultCredentials() (fetcher, error) {
	creds, err := credentials.DetectDefault(&credentials.DetectOptions{
		Scopes: []string{cloudPlatformScope},
		Client: &http.Client{Timeout: tokenTimeout},
		Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (*oauth2.Token, error) {
		token, err := creds.Token(ctx)
		if err != nil {
			return nil, fmt.Errorf("getting a token with Application Default Credentials: %w", err)
		}
		return &oauth2.Token{AccessToken: token.Value, TokenType: token.Type, Expiry: token.Expiry}, nil
	}, nil
}

// fromMetadata stands in for google.ComputeTokenSource, which takes no deadline.
func fromMetadata() fetcher {
	client := newMetadataClient()
	return func(ctx context.Context) (*oauth2.Token, error) {
		reply, err := client.GetWithContext(ctx, "instance/service-accounts/default/token")
		if err != nil {
			return nil, fmt.Errorf("getting the VM's token from the metadata server (outside GCE, set token-url = nil): %w", err)
		}
		var token oauth2.Token
		if json.Unmarshal([]byte(reply), &token) != nil || token.AccessToken == "" || token.ExpiresIn <= 0 {
			return nil, errors.New("the metadata server's reply is not JSON with access_token and expires_in")
		}
		token.Expiry = time.Now().Add(time.Duration(token.ExpiresIn) * time.Second)
		return &token, nil
	}
}

func fromTokenURL(address, body string, vm oauth2.TokenSource) fetcher {
	client := &http.Client{
		Transport: &oauth2.Transport{Source: vm},
		// A redirect would carry the VM's token to a host that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return func(ctx context.Context) (*oauth2.Token, error) {
		token, err := exchange(ctx, client, address, body)
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err // The URL's query may be a secret.
		}
		if err != nil {
			return nil, fmt.Errorf("getting a token from token-url: %w", err)
		}
		return token, nil
	}
}

func exchange(ctx context.Context, client *http.Client, address, body string) (*oauth2.Token, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("HTTP status %d", response.StatusCode)
	}
	var reply struct {
		AccessToken string    `json:"accessToken"`
		ExpireTime  time.Time `json:"expireTime"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxTokenReply)).Decode(&reply)
	if err != nil || reply.AccessToken == "" || reply.ExpireTime.IsZero() {
		return nil, fmt.Errorf("the reply is not JSON of at most %d MiB with accessToken and an RFC 3339 expireTime", maxTokenReply>>20)
	}
	return &oauth2.Token{AccessToken: reply.AccessToken, Expiry: reply.ExpireTime}, nil
}
