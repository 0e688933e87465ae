package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// EnvOptions say what GCE is like in a scenario.
type EnvOptions struct {
	Network Network
	// OtherZones are zones of other regions that exist too.
	OtherZones []string
	// Realistic makes GCE as slow as real projects find it: operations take up to a minute.
	Realistic bool
	// Unrestricted lets callers do anything in GCE. Otherwise they have [ControllerRole] alone.
	Unrestricted bool
}

// Env is the world of one scenario. A Cluster holds one at a time.
type Env struct {
	*Cluster
	// GCE controls the emulator. What is done through it counts as no Compute call.
	GCE *emulator.Remote

	options      EnvOptions
	dir          string
	auditStart   int64
	emulator     *Process
	emulatorHost string
	replicas     []*Replica
	components   []*Process
	cleanups     []func(context.Context) error
	vmCount      int
	// expectedRefusals are the GCE methods that the granted role is known to lack.
	expectedRefusals []string
}

// NewEnv empties the cluster and starts an emulator with no VMs.
func (c *Cluster) NewEnv(ctx context.Context, options EnvOptions) (*Env, error) {
	if err := c.empty(ctx); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "gce-reconciler-logs-")
	if err != nil {
		return nil, err
	}
	audit, err := os.Stat(c.auditLog)
	if err != nil {
		return nil, err
	}
	waitLimit = usualWaitLimit
	if options.Realistic {
		waitLimit = realisticWaitLimit
	}
	e := &Env{Cluster: c, options: options, dir: dir, auditStart: audit.Size()}
	if err := e.startEmulator(ctx); err != nil {
		return nil, errors.Join(err, e.Stop(ctx), e.RemoveLogs())
	}
	return e, nil
}

// Stop kills every program of the Env, even if ctx has ended. It fails if
// the API server or IAM refused any request of a replica.
func (e *Env) Stop(ctx context.Context) error {
	var errs []error
	for _, process := range e.processes() {
		if process == e.emulator {
			errs = append(errs, e.checkIAM(context.WithoutCancel(ctx)))
		}
		_, err := process.Stop(context.WithoutCancel(ctx), syscall.SIGKILL)
		errs = append(errs, err)
	}
	for _, cleanup := range slices.Backward(e.cleanups) {
		errs = append(errs, cleanup(context.WithoutCancel(ctx)))
	}
	return errors.Join(append(errs, e.checkRBAC())...)
}

// onStop adds a step for when the programs have ended. The last added runs first.
func (e *Env) onStop(cleanup func(context.Context) error) {
	e.cleanups = append(e.cleanups, cleanup)
}

func (e *Env) processes() []*Process {
	processes := slices.Clone(e.components)
	for _, replica := range e.replicas {
		processes = append(processes, replica.Process)
	}
	if e.emulator != nil {
		processes = append(processes, e.emulator)
	}
	return processes
}

// Logs returns the end of each program's output, under the path of the whole.
func (e *Env) Logs() string {
	var logs strings.Builder
	for _, process := range e.processes() {
		fmt.Fprintf(&logs, "==> %s <==\n%s", process.Log, tail(process.Log))
	}
	return logs.String()
}

// RemoveLogs is for a scenario that went well; otherwise the logs outlast the Cluster.
func (e *Env) RemoveLogs() error {
	return os.RemoveAll(e.dir)
}

func (e *Env) logPath(name string) string {
	return filepath.Join(e.dir, name+".log")
}
