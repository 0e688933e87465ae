package logging

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"k8s.io/klog/v2"
)

func TestVerbosityAppliesToOurLinesAndKlogs(t *testing.T) {
	defer klog.CaptureState().Restore()
	for verbosity, want := range map[int][]string{
		0: {"info ours", "info plain"},
		2: {"info ours", "info plain", "debug two"},
		4: {"info ours", "debug ours", "info plain", "debug two", "debug four"},
	} {
		var out bytes.Buffer
		if err := CaptureKlog(&out, verbosity); err != nil {
			t.Fatal(err)
		}
		log := New(&out, verbosity)
		log.Info("ours")
		log.Debug("ours")
		klog.Info("plain")
		klog.V(2).InfoS("two")
		klog.Background().V(4).Info("four")

		var got []string
		for line := range bytes.Lines(out.Bytes()) {
			var entry struct{ Level, Msg string }
			if err := json.Unmarshal(line, &entry); err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			got = append(got, entry.Level+" "+entry.Msg)
		}
		if !slices.Equal(got, want) {
			t.Errorf("--v=%d logged %q, want %q", verbosity, got, want)
		}
	}
}
