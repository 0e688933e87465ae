package harness

import (
	"context"
	"errors"
	"slices"
	"time"
)

// A boot is the time from starting an API server until it is ready. It listens
// before it has read its RBAC rules, and refuses everyone meanwhile.
type boot struct{ began, ended time.Time }

// RestartAPIServer stops kube-apiserver, calls meanwhile, and returns once a
// new one is ready at the same address.
func (c *Cluster) RestartAPIServer(ctx context.Context, meanwhile func() error) error {
	if err := c.apiServer.Stop(); err != nil {
		return err
	}
	return errors.Join(meanwhile(), c.bootAPIServer(ctx))
}

func (c *Cluster) bootAPIServer(ctx context.Context) error {
	began := time.Now()
	defer func() { c.boots = append(c.boots, boot{began, time.Now()}) }()
	if err := c.apiServer.Start(); err != nil {
		return err
	}
	return Eventually(ctx, func(ctx context.Context) error {
		return c.Kube.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func (c *Cluster) wasBooting(at time.Time) bool {
	return slices.ContainsFunc(c.boots, func(b boot) bool { return at.After(b.began) && at.Before(b.ended) })
}
