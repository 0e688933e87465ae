package harness

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// binaryVariable names a reconciler to run in place of this tree's, to see a new test fail on an old build.
const binaryVariable = "E2E_BINARY"

const buildTags = "-tags=grpcnotrace"

// replicaSpec is how a replica differs from the manifest's container.
type replicaSpec struct {
	binary       string
	args         []string
	cloudConfig  string
	metadataHost string
	account      string
	env          []string
}

// launcher runs the emulator and the replicas as local processes.
type launcher struct {
	cluster *Cluster
	bin     string
}

// buildLocal builds into a lasting directory, so that an unchanged binary is not linked again.
func buildLocal(ctx context.Context, c *Cluster) (*launcher, error) {
	bin := filepath.Join(c.root, "bin")
	build := exec.CommandContext(ctx, "go", "build", buildTags, "-o", bin+string(filepath.Separator), "./cmd/reconciler", "./cmd/gce-emulator")
	build.Dir = c.root
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the binaries: %w\n%s", err, output)
	}
	return &launcher{cluster: c, bin: bin}, nil
}

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func (l *launcher) startEmulator(log string, port int, args []string) (*Process, error) {
	return startProcess(log, filepath.Join(l.bin, "gce-emulator"), append(args, listenArg(loopback, port)), nil)
}

// startReplica adds to the Deployment's arguments only what stands in for a
// Pod's mounts and in-cluster credentials. Of a repeated flag, the last wins.
func (l *launcher) startReplica(ctx context.Context, log string, spec replicaSpec) (*Process, error) {
	kubeconfig, cloudConfig := besideLog(log, ".kubeconfig"), besideLog(log, ".conf")
	if err := l.cluster.writePodKubeconfig(ctx, spec.account, kubeconfig); err != nil {
		return nil, err
	}
	if err := os.WriteFile(cloudConfig, []byte(spec.cloudConfig), 0o600); err != nil {
		return nil, err
	}
	args := slices.Concat(spec.args, []string{
		"--cloud-config=" + cloudConfig, "--bind-address=" + loopback,
		"--kubeconfig=" + kubeconfig, "--authentication-kubeconfig=" + kubeconfig, "--authorization-kubeconfig=" + kubeconfig,
	})
	return startProcess(log, cmp.Or(spec.binary, l.binary()), args, append([]string{"GCE_METADATA_HOST=" + spec.metadataHost}, spec.env...))
}

func (l *launcher) binary() string {
	return cmp.Or(os.Getenv(binaryVariable), filepath.Join(l.bin, "reconciler"))
}

func besideLog(log, extension string) string {
	return strings.TrimSuffix(log, filepath.Ext(log)) + extension
}
