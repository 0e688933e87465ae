package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

func run(ctx context.Context, out io.Writer, args string) error {
	cmd := newCommand()
	cmd.SetArgs(strings.Fields("--listen=127.0.0.1:0 " + args))
	cmd.SetOut(out)
	cmd.SetErr(io.Discard)
	return cmd.ExecuteContext(ctx)
}

func TestServesWhatItsFlagsSayUntilStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	role := filepath.Join(t.TempDir(), "role.yaml")
	if err := os.WriteFile(role, []byte("includedPermissions: [compute.zones.list]"), 0o600); err != nil {
		t.Fatal(err)
	}
	output, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := run(ctx, out, "--project=p --zones=europe-west4-b --latency=5ms --vm-create-duration=1s --vm-delete-duration=1m "+
			"--quota-region-reads=7 --realistic-timing --seed=3 --answers=PartialBatches,StrictPatches --iam-role="+role)
		out.CloseWithError(err)
		ended <- err
	}()
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	got, err := emulator.NewRemote(strings.TrimSpace(strings.TrimPrefix(line, "listening on ")), http.DefaultClient).Config(ctx)
	if err != nil {
		t.Fatal(err)
	}
	want := emulator.Config{
		Project: "p", NetworkProject: "p", Region: "europe-west4", Zones: []string{"europe-west4-b"}, Network: "net", Subnetwork: "sub",
		Latency: emulator.Latency{Base: 5 * time.Millisecond, CreateVM: time.Second, DeleteVM: time.Minute, Realistic: true, Seed: 3},
		Answers: emulator.Answers{PartialBatches: true, StrictPatches: true},
		Grants:  emulator.Grants{"p": {"compute.zones.list"}},
		Quotas:  emulator.Quotas{RegionReads: 7},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("config (-want +got):\n%s", diff)
	}
	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestBadFlagsAreExplained(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for args, want := range map[string]string{
		"--zones=a,b": `zone "a" is not a full`,
		"--region=asia-east1 --zones=us-central1-a": `none of the zones is in region "asia-east1"`,
		"--answers=Nonsense":                        `no switch "Nonsense"`,
		"--iam-role=absent.yaml":                    "--iam-role: open absent.yaml",
		"--auto-network --legacy-network":           "both legacy and auto-mode",
		"--latency=-1s":                             "negative",
		"--quota-global-reads=-1":                   "negative",
	} {
		if err := run(stopped, io.Discard, args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
