package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ViewerAccount is the read-only account of deploy/read-only/rbac.yaml.
const ViewerAccount = "gce-reconciler-viewer"

// AddViewer creates that account.
func (c *Cluster) AddViewer(ctx context.Context) error {
	file, err := os.Open(filepath.Join(c.root, "deploy", "read-only", "rbac.yaml"))
	if err != nil {
		return err
	}
	defer file.Close()
	return c.apply(ctx, file)
}

// RunTool runs a subcommand with a replica's arguments, and returns all that it printed.
func (e *Env) RunTool(ctx context.Context, command string, options ReplicaOptions) (output string, exitCode int, err error) {
	spec := e.replicaSpec(options, 0)
	spec.args = append([]string{command}, spec.args...)
	process, err := e.launcher.startReplica(ctx, e.logPath(fmt.Sprintf("%s-%d", command, len(e.components)+1)), spec)
	if err != nil {
		return "", 0, err
	}
	e.components = append(e.components, process)
	if exitCode, err = process.Wait(ctx); err != nil {
		return "", 0, err
	}
	printed, err := os.ReadFile(process.Log)
	return string(printed), exitCode, err
}

// RunAsUser runs the binary as somebody at a terminal would: outside the checkout, with the read-only
// account in $KUBECONFIG, and with no other arguments than these.
func (e *Env) RunAsUser(ctx context.Context, stdin string, args ...string) (output string, exitCode int, err error) {
	kubeconfig := filepath.Join(e.dir, "user.kubeconfig")
	if err := errors.Join(e.AddViewer(ctx), e.writePodKubeconfig(ctx, ViewerAccount, kubeconfig)); err != nil {
		return "", 0, err
	}
	// --from takes the installed gce.conf, which must lead to the emulator too.
	if err := e.installCloudConfig(ctx, e.replicaSpec(ReplicaOptions{}, 0).cloudConfig); err != nil {
		return "", 0, err
	}
	e.onStop(func(ctx context.Context) error { return e.installCloudConfig(ctx, e.manifest.cloudConfig) })

	command := exec.CommandContext(ctx, e.launcher.binary(), args...)
	command.Dir, command.Stdin = e.dir, strings.NewReader(stdin)
	command.Env = []string{"HOME=" + e.dir, "KUBECONFIG=" + kubeconfig, "GCE_METADATA_HOST=" + e.emulatorHost}
	printed, err := command.CombinedOutput()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return string(printed), exit.ExitCode(), nil
	}
	return string(printed), 0, err
}

func (c *Cluster) installCloudConfig(ctx context.Context, text string) error {
	configMaps := c.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	installed, err := configMaps.Get(ctx, installName, metav1.GetOptions{})
	if err == nil {
		installed.Data[cloudConfigKey] = text
		_, err = configMaps.Update(ctx, installed, metav1.UpdateOptions{})
	}
	return err
}
