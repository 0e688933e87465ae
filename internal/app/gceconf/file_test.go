package gceconf

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const sample = `; every key
[global]
project-id = "my-project"
network-project-id = example.com:host
local-zone = europe-west1-b # comment
network-name = projects/host/global/networks/vpc
subnetwork-name = nodes
multizone = true
regional
node-tags = c1-master
node-tags = c1-worker
node-instance-prefix = c1-
stack-type = IPV6
alpha-features = ILBSubsets
alpha-features = SkipIGsManagement
external-instance-groups-prefix = c1-master
firewall-rules-management = Disabled
token-url = nil
`

func mustRead(t *testing.T, text string) *Config {
	t.Helper()
	config, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := &Config{
		Project: "my-project", NetworkProject: "example.com:host", Zone: "europe-west1-b",
		Network: "projects/host/global/networks/vpc", Subnetwork: "nodes",
		NodeTags: []string{"c1-master", "c1-worker"}, InstancePrefix: "c1-",
		IPv6First: true, ILBSubsets: true, SkipGroups: true, tokenURL: "nil",
		BorrowedGroupPrefix: "c1-master", SkipFirewalls: true,
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":            sample,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(sample, "\n", "\r"),
		"BOM":              "\ufeff" + sample,
		"UTF-16":           utf16,
		"upper case":       strings.ToUpper(sample),
		"padded":           strings.ReplaceAll(sample, "\n", " \t\n\n  "),
		"no final newline": strings.TrimSpace(sample),
		"repeated tag":     sample + "node-tags = c1-worker\nnode-tags =\n",
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustRead(t, text), cmp.AllowUnexported(Config{})); diff != "" {
				t.Error(diff)
			}
		})
	}
	if got := want.Region(); got != "europe-west1" {
		t.Errorf("region %q", got)
	}
}

func TestNoFileAndEmptyFileAreEmptyButMissingFileIsAnError(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "gce.conf")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"", empty} {
		if got, err := Load(path); err != nil || !cmp.Equal(got, &Config{}, cmp.AllowUnexported(Config{})) {
			t.Errorf("Load(%q) = %+v, %v", path, got, err)
		}
	}
	if _, err := Load(empty + ".absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
}

func TestWhatHasNoEffectIsWarnedOfOnce(t *testing.T) {
	config := mustRead(t, `[global]
firewall-rules-management = Enabled
no-such-key = 1
alpha-features = "ILBSubsets,Other"
node-instance-prefix = "a|.*"
project-id = p
[extra]
a = 1
b = 2
`)
	want := []string{"no-such-key", `"extra"`, "node-instance-prefix", "one to a line"}
	all := strings.Join(config.Warnings, "\n")
	for _, part := range want {
		if strings.Count(all, part) != 1 {
			t.Errorf("want one warning with %s, got:\n%s", part, all)
		}
	}
	if config.Project != "p" || config.ILBSubsets || config.SkipFirewalls || config.InstancePrefix != "" {
		t.Errorf("got %+v", config)
	}
}

func TestBadInputIsNamedWithoutEchoingSecrets(t *testing.T) {
	for line, want := range map[string]string{
		`token-body = "SECRET`:                               "line 3",
		`token-body = SECRET\q`:                              "line 3",
		`token-body = "SECRET\q"`:                            "line 3",
		`token-body SECRET`:                                  "line 3",
		`project_id = p`:                                     "line 3",
		`multizone = maybe`:                                  "line 3",
		`project-id`:                                         "line 3",
		`project-id = p/zones/z`:                             "project-id",
		`network-project-id = ..`:                            "network-project-id",
		`local-zone = us-central1`:                           "a zone such as",
		`network-name = "a?b=c"`:                             "network-name",
		`subnetwork-name = ../x`:                             "subnetwork-name",
		`node-tags = a,b`:                                    "one node-tags line for each",
		`firewall-rules-management = off`:                    "Enabled or Disabled",
		`external-instance-groups-prefix = a.*`:              "external-instance-groups-prefix",
		`stack-type = dual`:                                  "stack-type",
		`token-url = ftp://SECRET`:                           "token-url",
		`api-endpoint = example.test/compute/v1/`:            "api-endpoint",
		`api-endpoint = https://example.test/`:               "api-endpoint",
		`api-endpoint = https://u:SECRET@x.test/compute/v1/`: "api-endpoint",
		"; " + strings.Repeat("x", maxFileSize):              "limit of 64 KiB",
	} {
		path := filepath.Join(t.TempDir(), "gce.conf")
		if err := os.WriteFile(path, []byte("[global]\ntoken-body = SECRET\n"+line+"\nregional = true\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(path)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.60s: got %v, want the path and %q", line, err, want)
		}
	}
}

func TestEndpointGetsOneTrailingSlash(t *testing.T) {
	const want = "http://127.0.0.1:8080/compute/v1/"
	for _, value := range []string{want, strings.TrimSuffix(want, "/"), want + "/"} {
		if got := mustRead(t, "[global]\napi-endpoint = "+value).Endpoint; got != want {
			t.Errorf("%s became %s", value, got)
		}
	}
}

func FuzzAnyFileGivesAConfigOrAnError(f *testing.F) {
	f.Add(sample)
	f.Add("[global]\ntoken-body = \"a\\\n\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		if config, err := Read(strings.NewReader(text)); (config == nil) == (err == nil) {
			t.Errorf("got %v and %v", config, err)
		}
	})
}
