package install

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

// keepCluster lets somebody follow the manual on the cluster, until they interrupt it.
func keepCluster() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	env, err := cluster.NewPodEnv(ctx)
	if err != nil {
		return err
	}
	// A cluster in private namespaces can be reached only from inside them.
	enter := strings.TrimSpace(os.Getenv("E2E_ENTER") + " env")
	fmt.Printf(`The cluster is up, with nothing installed. Ctrl-C ends it.

Open a shell in it:  %s KUBECONFIG=%s GCE_METADATA_HOST=%s bash
Install this chart:  %s
With these values:   --set '%s'
`, enter, cluster.Kubeconfig, env.EmulatorHost(), chart, emulatorValues(env))
	<-ctx.Done()
	return cluster.Stop()
}
