package gceconf

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/time/rate"
)

const (
	tokenTimeout = 15 * time.Second
	tokenBurst   = 3
	renewEarly   = 2 * time.Minute
)

// tokenCache shares one token between all callers. It renews early, so that a
// short outage of the issuer goes unnoticed, and once its rate limit is
// reached it returns the last error instead of queueing callers.
type tokenCache struct {
	ctx     context.Context // oauth2.TokenSource passes none.
	fetch   fetcher
	limiter *rate.Limiter

	mu      sync.Mutex
	token   *oauth2.Token
	lastErr error
}

func newTokenCache(ctx context.Context, fetch fetcher, interval time.Duration) *tokenCache {
	return &tokenCache{ctx: ctx, fetch: fetch, limiter: rate.NewLimiter(rate.Every(interval), tokenBurst)}
}

func (c *tokenCache) Token() (*oauth2.Token, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.due() && c.limiter.Allow() {
		c.renew()
	}
	switch {
	case c.token.Valid():
		return c.token, nil
	case c.lastErr != nil:
		return nil, c.lastErr
	default:
		return nil, fmt.Errorf("the newest access token expires at %s, too soon to use; check this machine's clock", c.token.Expiry.Format(time.RFC3339))
	}
}

// due reports whether to fetch a token. An early renewal needs a full rate limiter,
// which keeps the burst for when there is no usable token.
func (c *tokenCache) due() bool {
	if !c.token.Valid() {
		return true
	}
	return !c.token.Expiry.IsZero() && time.Until(c.token.Expiry) < renewEarly && c.limiter.Tokens() >= tokenBurst
}

func (c *tokenCache) renew() {
	ctx, cancel := context.WithTimeout(c.ctx, tokenTimeout)
	defer cancel()
	token, err := c.fetch(ctx)
	c.lastErr = err
	if err == nil {
		c.token = token
	}
}
