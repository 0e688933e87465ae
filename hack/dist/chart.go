package main

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"strings"
)

// localRepository is the chart's default in the source tree. A Node never asks a registry for it.
const localRepository = "localhost/gce-reconciler"

// chartVersion turns the binary's version into the semantic one that Helm demands.
func chartVersion(version string) string {
	if semantic, tagged := strings.CutPrefix(version, "v"); tagged {
		return semantic
	}
	return "0.0.0-" + version // Built outside a git checkout.
}

// chartArchive packs the chart so that it installs this release's image by default.
// It replaces whole lines, which keeps the comments that `helm show values` prints.
func chartArchive(repository, version string) ([]byte, error) {
	files, err := readEntries(os.DirFS("deploy/chart"), project, ".")
	if err != nil {
		return nil, err
	}
	for _, edit := range []struct{ file, from, to string }{
		{"Chart.yaml", "version: 0.1.0", "version: " + chartVersion(version)},
		{"Chart.yaml", "appVersion: dev", "appVersion: " + version},
		{"values.yaml", "  repository: " + localRepository, "  repository: " + repository},
	} {
		if !replaceLine(files, path.Join(project, edit.file), edit.from, edit.to) {
			return nil, fmt.Errorf("the chart's %s has no line %q", edit.file, edit.from)
		}
	}
	plain, err := pack(files)
	return compress(plain), err
}

func replaceLine(files []entry, name, from, to string) (found bool) {
	old := []byte("\n" + from + "\n")
	for i, file := range files {
		if file.name == name && bytes.Contains(file.content, old) {
			files[i].content = bytes.Replace(file.content, old, []byte("\n"+to+"\n"), 1)
			return true
		}
	}
	return false
}
