package main

import (
	"bytes"
	"compress/gzip"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestChartArchiveInstallsTheReleasesImage(t *testing.T) {
	t.Chdir("../..")
	for version, want := range map[string]string{"v1.2.3": "1.2.3", "devel": "0.0.0-devel"} {
		files := unpack(must(gzip.NewReader(bytes.NewReader(must(chartArchive("example.com/ccm", version))))))
		var chart struct {
			Version, AppVersion string
			Image               struct{ Repository string }
		}
		for _, file := range []string{"Chart.yaml", "values.yaml"} {
			if err := yaml.Unmarshal(files["gce-reconciler/"+file].content, &chart); err != nil {
				t.Fatal(err)
			}
		}
		expect(t, "version", chart.Version, want)
		expect(t, "image", chart.Image.Repository+":"+chart.AppVersion, "example.com/ccm:"+version)
	}
}
