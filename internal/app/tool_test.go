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

func TestHelpIsShortAndTheRestIsOneCommandAway(t *testing.T) {
	for args, want := range map[string]string{
		"--help": "explain", "plan --help": "--filename", "doctor -h": "--context", "explain --help": "--from",
		"version": "reconciler version ", "help flags": "--leader-elect-renew-deadline",
	} {
		var output strings.Builder
		cmd := NewCommand()
		cmd.SetOut(&output)
		cmd.SetArgs(strings.Fields(args))
		err := cmd.ExecuteContext(t.Context())
		if long := strings.Count(output.String(), "\n") > 35; err != nil || !strings.Contains(output.String(), want) || long != (args == "help flags") {
			t.Errorf("%s gives %v; want %q in:\n%s", args, err, want, &output)
		}
	}
}

func TestTheUsersTokenGoesOnlyToGoogleOrThisMachine(t *testing.T) {
	for endpoint, want := range map[string]bool{
		"": true, "https://compute.googleapis.com/compute/v1/": true, "http://127.0.0.1:8080/compute/v1/": true,
		"http://compute.googleapis.com/compute/v1/": false, "https://googleapis.com.example/compute/v1/": false,
	} {
		if got := trustedEndpoint(endpoint); got != want {
			t.Errorf("%q is trusted: %t, want %t", endpoint, got, want)
		}
	}
}
