package app

import (
	"path/filepath"
	"strings"
	"testing"
)

// None of these gets as far as a connection.
func TestAToolThatCannotStartExitsWithOneAndSaysWhy(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	missing := filepath.Join(t.TempDir(), "missing")
	for _, test := range []struct{ args, want string }{
		{"plan -o yaml", "--output must be text or json"},
		{"doctor --timeout=0", "--timeout must be above 0"},
		{"plan --controllers=-service", "--controllers selects nothing"},
		{"doctor now", `unexpected argument "now"`},
		{"plna", "the commands are plan, doctor, explain"},
		{"plan", "reading --cloud-config"},
		{"doctor", "Fix: Give --kubeconfig"},
		{"doctor --output=JSON", `"check": "config"`},
	} {
		var output strings.Builder
		cmd := NewCommand()
		cmd.SetOut(&output)
		cmd.SetErr(&output)
		cmd.SetArgs(append(strings.Fields(test.args), "--cloud-config="+missing, "--kubeconfig="+missing))
		if code := ExitCode(cmd.ExecuteContext(t.Context())); code != 1 || !strings.Contains(output.String(), test.want) {
			t.Errorf("%s exited with %d; want 1 and %q in:\n%s", test.args, code, test.want, &output)
		}
	}
}
