package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// ReplicaOptions change a replica from what the manifest describes.
type ReplicaOptions struct {
	// Args follow the Deployment's arguments.
	Args []string
	// CloudConfig replaces the manifest's gce.conf and the node-instance-prefix
	// that is added to it. The emulator's api-endpoint is always added.
	CloudConfig string
	// Foreign leaves out the manifest's arguments and gce.conf, even if Args or CloudConfig is empty.
	Foreign bool
	// Account replaces the Deployment's ServiceAccount.
	Account string
	// Env holds more variables, as NAME=value.
	Env []string
	// Binary replaces the reconciler built from this tree.
	Binary string
	// ComputeHost replaces the emulator's in api-endpoint. See [Env.TapCompute].
	ComputeHost string
}

// NoPort is the argument that makes a replica serve nothing. Any other port is replaced by a free one.
const NoPort = "--secure-port=0"

// Replica is one running reconciler.
type Replica struct {
	*Process
	port         int
	scraperToken string
}

// StartReplica runs the reconciler with the Deployment's arguments and its
// ServiceAccount's token, and waits until it is ready, if it has a port to say so.
func (e *Env) StartReplica(ctx context.Context, options ReplicaOptions) (_ *Replica, err error) {
	replica := &Replica{}
	if !slices.Contains(options.Args, NoPort) {
		if replica.port, err = freePort(); err != nil {
			return nil, err
		}
	}
	if replica.scraperToken, err = e.Token(ctx, ScraperAccount); err != nil {
		return nil, err
	}
	log := e.logPath(fmt.Sprintf("replica-%d", len(e.replicas)+1))
	if replica.Process, err = e.launcher.startReplica(ctx, log, e.replicaSpec(options, replica.port)); err != nil {
		return nil, err
	}
	e.replicas = append(e.replicas, replica)
	if replica.port == 0 {
		return replica, nil
	}
	up := e.Healthy(replica)
	if options.Binary != "" {
		up = replica.alive // Another binary may have no readiness probe.
	}
	if err := replica.await(ctx, up); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, tail(log))
	}
	return replica, nil
}

func (e *Env) replicaSpec(options ReplicaOptions, port int) replicaSpec {
	if !options.Foreign {
		options.Args = slices.Concat(e.manifest.container().Args, options.Args)
		options.CloudConfig = cmp.Or(options.CloudConfig, e.manifest.cloudConfig+"node-instance-prefix = "+NodePrefix)
	}
	return replicaSpec{
		binary:       options.Binary,
		args:         slices.Concat(options.Args, []string{fmt.Sprintf("--secure-port=%d", port)}),
		cloudConfig:  fmt.Sprintf("%s\n[global]\napi-endpoint = http://%s/compute/v1/\n", options.CloudConfig, cmp.Or(options.ComputeHost, e.emulatorHost)),
		metadataHost: e.emulatorHost,
		account:      cmp.Or(options.Account, e.manifest.deployment.Spec.Template.Spec.ServiceAccountName),
		env:          options.Env,
	}
}

// StartLeader starts a replica while the Lease is free, and waits until it has taken it.
func (e *Env) StartLeader(ctx context.Context, options ReplicaOptions) (*Replica, error) {
	replica, err := e.StartReplica(ctx, options)
	if err != nil {
		return nil, err
	}
	return replica, replica.await(ctx, e.Elected())
}
