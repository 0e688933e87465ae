package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func treeWith(t *testing.T, path, content string) string {
	t.Helper()
	dir := t.TempDir()
	path = filepath.Join(dir, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestRemovalsAndChangesAreFoundAndAdditionsAreAllowed(t *testing.T) {
	// An edit replaces from by to. Unless want is empty, the error must then hold it.
	type edit struct{ from, to, want string }
	for path, c := range map[string]struct {
		read     reader
		released string
		edits    []edit
	}{
		"docs/reference.md": {readMetrics, "| `calls` | counter | `code`, `zone` | Calls. |\n| `age` | gauge |  | Age. |\n", []edit{
			{"Age. |\n", "Seconds. |\n| `new` | gauge |  | New. |\n", ""},
			{"`code`, `zone`", "`zone`, `code`", ""},
			{"`age`", "`age_seconds`", "age is gone"},
			{"counter", "gauge", "now has the type gauge"},
			{"`zone`", "`region`", "the labels [code region]"},
		}},
		"internal/conf/file.go": {readConfigKeys, "Tags []string `gcfg:\"node-tags\"`\n", []edit{
			{"Tags", "Zone string `gcfg:\"zone\"`\nNodeTags", ""},
			{"node-tags", "tags", "node-tags is gone"},
			{"[]string", "string", "now has the type string"},
		}},
		"deploy/chart/values.schema.json": {
			readChartValues, `{"properties": {"image": {"properties": {"tag": {"type": "string"}, "pull": {"enum": ["Never"]}}}}}`, []edit{
				{`"string"`, `["string", "integer"]`, ""},
				{`"string"`, `"integer"`, "image.tag as string is gone"},
				{"Never", "Always", `image.pull="Never" is gone`},
			},
		},
	} {
		for _, e := range c.edits {
			current := strings.Replace(c.released, e.from, e.to, 1)
			_, err := compare(c.read, treeWith(t, path, c.released), treeWith(t, path, current))
			if (err == nil) != (e.want == "") || (err != nil && !strings.Contains(err.Error(), e.want)) {
				t.Errorf("%s, with %q for %q: got %v, want %q", path, e.to, e.from, err, e.want)
			}
		}
	}
}

func TestReleaseInWhichNothingIsFoundIsAnError(t *testing.T) {
	dir := treeWith(t, "docs/reference.md", "The table has moved.")
	if _, err := compare(readMetrics, dir, dir); err == nil {
		t.Error("the check passed without checking anything")
	}
}

func TestMissingReleaseIsAnError(t *testing.T) {
	if err := extract("no-such-release", t.TempDir()); err == nil || !strings.Contains(err.Error(), "--unshallow") {
		t.Errorf("got %v, want advice on fetching the release", err)
	}
}

func TestOnlyTheMoveOfAnInternalTypeIsExcused(t *testing.T) {
	const move = "- Hosts: changed from func() *m/internal/old.Tracker to func() *m/internal/lb/hosts.Tracker"
	dir := treeWith(t, "internal/kept/kept.go", "package kept")
	if got := withoutMoves(move, "m", dir); got != "" {
		t.Errorf("a move gives %q, want nothing", got)
	}
	for what, line := range map[string]string{
		"a new parameter":      "- New: changed from func(*m/internal/old.Tracker) to func(*m/internal/lb/hosts.Tracker, int)",
		"another type":         "- New: changed from func(m/internal/old.Set) to func(m/internal/lb/hosts.List)",
		"a second new place":   "- New: changed from func(*m/internal/old.Tracker) to func(*m/internal/other.Tracker)",
		"a package that stays": "- New: changed from func(m/internal/kept.Set) to func(m/internal/other.Set)",
		"a public type":        "- New: changed from func(m/pkg/gce.Key) to func(m/internal/other.Key)",
		"a removal":            "- New: removed",
	} {
		if got := withoutMoves(move+"\n"+line, "m", dir); got != line {
			t.Errorf("%s gives %q, want %q", what, got, line)
		}
	}
}
