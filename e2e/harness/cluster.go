// Package harness runs the built reconciler against a real Kubernetes API
// server and the GCE emulator. The e2e tests and the demo share it.
//
// A [Cluster] is slow to start, so one serves many scenarios in turn. Each
// scenario gets an [Env]: an empty cluster, a new emulator and its own replicas.
package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Cluster is a Kubernetes control plane with the plain manifest applied. It has
// no kubelets and no controllers, so objects change only as a scenario or the
// reconciler changes them.
type Cluster struct {
	// Kube is an administrator's client with no rate limit.
	Kube kubernetes.Interface
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	root      string // the repository
	dir       string // removed by Stop
	config    *rest.Config
	manifest  manifest
	launcher  *launcher
	auditLog  string
	stop      func() error
	apiServer *envtest.APIServer
	boots     []boot
}

// StartCluster builds the binaries and starts etcd and kube-apiserver on loopback.
func StartCluster(ctx context.Context) (*Cluster, error) {
	c, err := newCluster(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func newCluster(ctx context.Context) (*Cluster, error) {
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the repository: %w", err)
	}
	dir, err := os.MkdirTemp("", "gce-reconciler-e2e-")
	if err != nil {
		return nil, err
	}
	return &Cluster{root: filepath.Dir(strings.TrimSpace(string(goMod))), dir: dir, stop: func() error { return nil }}, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if err := c.startLocal(ctx); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	if err := c.applyManifest(ctx, c.root); err != nil {
		return err
	}
	return c.apply(ctx, strings.NewReader(accounts))
}

func (c *Cluster) connect() (err error) {
	if c.config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return err
	}
	c.config.QPS = -1
	c.config.ContentType = runtime.ContentTypeProtobuf
	c.config.WarningHandler = rest.NoWarnings{}
	c.Kube, err = kubernetes.NewForConfig(c.config)
	return err
}

// Stop ends the control plane and removes its files.
func (c *Cluster) Stop() error {
	return errors.Join(c.stop(), os.RemoveAll(c.dir))
}
