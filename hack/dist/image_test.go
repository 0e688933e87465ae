package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func standIn(arch string) binary {
	return binary{os: "linux", arch: arch, version: "v1.2.3", content: []byte("a program for " + arch)}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func unpack(archive io.Reader) map[string]entry {
	entries, r := map[string]entry{}, tar.NewReader(archive)
	for {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		entries[must(header, err).Name] = entry{link: header.Linkname, mode: header.Mode, content: must(io.ReadAll(r))}
	}
}

func expectImageOf(t *testing.T, img v1.Image, b binary) {
	t.Helper()
	config := must(img.ConfigFile())
	expect(t, "platform", config.Platform().String(), "linux/"+b.arch)
	expect(t, "config", config.Config, v1.Config{
		User: "65532:65532", Entrypoint: []string{"/cloud-controller-manager"},
		Labels: map[string]string{"org.opencontainers.image.version": "v1.2.3"},
	})
	files := unpack(must(must(img.Layers())[0].Uncompressed()))
	expect(t, "program", files["cloud-controller-manager"].content, b.content)
	expect(t, "its mode", files["cloud-controller-manager"].mode, 0o755)
	for _, link := range []string{"gcp-cloud-controller-manager", "bin/gcp-cloud-controller-manager"} {
		expect(t, link, files[link].link, "/cloud-controller-manager")
	}
	if !x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/cert.pem"].content) {
		t.Error("the image has no root certificates")
	}
}

func TestOCIArchiveHasEachPlatformAndIsReproducible(t *testing.T) {
	t.Chdir("../..")
	binaries := []binary{standIn("amd64"), standIn("arm64")}
	content := must(ociArchive("example.com/ccm", binaries))
	if !bytes.Equal(content, must(ociArchive("example.com/ccm", binaries))) {
		t.Error("two builds differ")
	}
	dir := layout.Path(t.TempDir())
	for file, e := range unpack(bytes.NewReader(content)) {
		path := filepath.Join(string(dir), file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, e.content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	root := must(dir.ImageIndex())
	if err := validate.Index(root); err != nil {
		t.Fatal(err)
	}
	tagged := must(root.IndexManifest()).Manifests[0]
	expect(t, "tag", tagged.Annotations["org.opencontainers.image.ref.name"], "v1.2.3")
	expect(t, "name", tagged.Annotations["io.containerd.image.name"], "example.com/ccm:v1.2.3")
	index := must(root.ImageIndex(tagged.Digest))
	manifests := must(index.IndexManifest()).Manifests
	expect(t, "platforms", len(manifests), len(binaries))
	for i, manifest := range manifests {
		expect(t, "media type", manifest.MediaType, types.OCIManifestSchema1)
		expect(t, "platform in the index", manifest.Platform.String(), "linux/"+binaries[i].arch)
		expectImageOf(t, must(index.Image(manifest.Digest)), binaries[i])
	}
}

func TestDockerArchiveHasTheNameAsGiven(t *testing.T) {
	t.Chdir("../..")
	const reference = "localhost/gce-reconciler:dev"
	path, tag := filepath.Join(t.TempDir(), "image.tar"), must(name.NewTag(reference))
	if err := writeDockerArchive(path, tag, standIn("arm64")); err != nil {
		t.Fatal(err)
	}
	manifest := must(tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(path) }))
	expect(t, "names", manifest[0].RepoTags, []string{reference})
	expectImageOf(t, must(tarball.ImageFromPath(path, &tag)), standIn("arm64"))
}
