package install

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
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
	// --from refuses the installed api-endpoint, which is neither Google's nor on loopback.
	config := filepath.Join(dir, "gce.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, "[global]\napi-endpoint = http://%s/compute/v1/\n", env.EmulatorHost()), 0o600); err != nil {
		return err
	}
	// A cluster in private namespaces can be reached only from inside them.
	enter := strings.TrimSpace(os.Getenv("E2E_ENTER") + " env")
	fmt.Printf(`The cluster is up, with nothing installed. Ctrl-C ends it.

Open a shell in it:  %s KUBECONFIG=%s GCE_METADATA_HOST=%s bash
Install this chart:  %s
With these values:   --set '%s'
Give doctor, plan and explain:  --from=deployment/gce-reconciler --cloud-config=%s
`, enter, cluster.Kubeconfig, env.EmulatorHost(), chart, emulatorValues(env), config)
	<-ctx.Done()
	return cluster.Stop()
}
