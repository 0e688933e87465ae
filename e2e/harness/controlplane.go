package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

const loopback = "127.0.0.1"

// Tool returns the path of a control-plane program, such as kubectl or
// kube-scheduler, from KUBEBUILDER_ASSETS or else from where make installs them.
func (c *Cluster) Tool(name string) (string, error) {
	dir := cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), filepath.Join(c.root, ".tools", "control-plane", "bin"))
	path, err := exec.LookPath(filepath.Join(dir, name))
	if err != nil {
		return "", fmt.Errorf("%s is not in %s: set KUBEBUILDER_ASSETS to a directory that holds it, or unset that and run `make tool-control-plane`", name, dir)
	}
	return path, nil
}

func (c *Cluster) startLocal(ctx context.Context) error {
	plane, err := c.controlPlane()
	if err != nil {
		return err
	}
	if c.launcher, err = buildLocal(ctx, c); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(c.dir, "control-plane.log"))
	if err != nil {
		return err
	}
	c.stop = log.Close
	plane.Etcd.Err, plane.APIServer.Err = log, log

	// Without a logger, envtest prints a stack trace.
	ctrllog.SetLogger(logr.Discard())
	env := &envtest.Environment{
		ControlPlane:             plane,
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	if _, err := env.Start(); err != nil {
		_ = env.ControlPlane.Stop() // Whatever did start; the first error is the one to report.
		return fmt.Errorf("%w\n%s", err, tail(log.Name()))
	}
	c.apiServer = plane.APIServer
	c.stop = func() error { return errors.Join(env.Stop(), log.Close()) }
	c.Kubeconfig = filepath.Join(c.dir, "admin.kubeconfig")
	return os.WriteFile(c.Kubeconfig, env.KubeConfig, 0o600)
}

func (c *Cluster) controlPlane() (envtest.ControlPlane, error) {
	etcd, err := c.tetheredTool("etcd")
	if err != nil {
		return envtest.ControlPlane{}, err
	}
	apiServer, err := c.tetheredTool("kube-apiserver")
	if err != nil {
		return envtest.ControlPlane{}, err
	}
	c.auditLog = filepath.Join(c.dir, "audit.log")
	plane := envtest.ControlPlane{
		Etcd:      &envtest.Etcd{Path: etcd, DataDir: filepath.Join(c.dir, "etcd")},
		APIServer: &envtest.APIServer{Path: apiServer, CertDir: c.dir},
	}
	plane.APIServer.Configure().
		Set("authorization-mode", "RBAC").
		Set("advertise-address", loopback).
		Set("endpoint-reconciler-type", "none"). // Endpoints may not hold a loopback address.
		Set("service-cluster-ip-range", "10.96.0.0/16,fd00:10:96::/112").
		Set("shutdown-send-retry-after", "true"). // Otherwise open watches hold up a stop for a minute.
		Set("audit-policy-file", filepath.Join(c.root, "e2e", "harness", "audit-policy.yaml")).
		Set("audit-log-path", c.auditLog).
		Set("audit-log-maxsize", "10000")
	return plane, nil
}

func (c *Cluster) tetheredTool(name string) (string, error) {
	path, err := c.Tool(name)
	if err != nil {
		return "", err
	}
	return tether(c.dir, path)
}
