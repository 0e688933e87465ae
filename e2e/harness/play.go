package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// Play runs a command's one scenario on a Cluster of its own, and prints the logs if it fails.
func Play(ctx context.Context, options EnvOptions, scenario func(context.Context, *Env) error) (err error) {
	fmt.Println("Building the binaries, then starting etcd, kube-apiserver and the GCE emulator.")
	cluster, err := StartCluster(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	env, err := cluster.NewEnv(ctx, options)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, env.Stop(ctx)); err != nil && ctx.Err() == nil {
			fmt.Fprint(os.Stderr, "\n", env.Logs())
			return
		}
		err = errors.Join(err, env.RemoveLogs())
	}()
	return scenario(ctx, env)
}
