package main

import (
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	entrypoint        = "/cloud-controller-manager"
	versionLabel      = "org.opencontainers.image.version"
	refNameAnnotation = "org.opencontainers.image.ref.name"
	// containerd names an imported image after this annotation, and a Pod can use it only by name.
	imageNameAnnotation = "io.containerd.image.name"
)

// image returns the image of one binary. It has no base image, so no registry is needed.
func image(b binary) (v1.Image, error) {
	files, err := rootFilesystem(b)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer),
		tarball.WithCompressionLevel(gzip.DefaultCompression), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: b.os, Architecture: b.arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       "65532:65532",
			Entrypoint: []string{entrypoint},
			Labels:     map[string]string{versionLabel: b.version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// ociArchive returns one image for all the binaries' platforms, as a tar file of an OCI layout.
func ociArchive(repository string, binaries []binary) ([]byte, error) {
	var index v1.ImageIndex = empty.Index
	for _, b := range binaries {
		img, err := image(b)
		if err != nil {
			return nil, err
		}
		platform := v1.Descriptor{Platform: &v1.Platform{OS: b.os, Architecture: b.arch}}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: img, Descriptor: platform})
	}
	dir, err := os.MkdirTemp("", "oci-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	version := binaries[0].version
	tag := v1.Descriptor{Annotations: map[string]string{refNameAnnotation: version, imageNameAnnotation: repository + ":" + version}}
	tagged := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: tag})
	if _, err := layout.Write(dir, tagged); err != nil {
		return nil, err
	}
	entries, err := readEntries(os.DirFS(dir), "", ".")
	if err != nil {
		return nil, err
	}
	return pack(entries)
}

// writeDockerArchive writes one binary's image in the form that `docker load` reads.
func writeDockerArchive(path string, tag name.Tag, b binary) error {
	img, err := image(b)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(path, tag, img)
}

func rootFilesystem(b binary) ([]byte, error) {
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	return pack([]entry{
		{name: "LICENSE", mode: 0o644, content: licence},
		{name: "bin/", mode: 0o755},
		// Gardener and OpenShift name these two paths.
		{name: "bin/gcp-cloud-controller-manager", mode: 0o777, link: entrypoint},
		{name: "gcp-cloud-controller-manager", mode: 0o777, link: entrypoint},
		{name: entrypoint[1:], mode: 0o755, content: b.content},
		{name: "etc/", mode: 0o755},
		{name: "etc/ssl/", mode: 0o755},
		{name: "etc/ssl/cert.pem", mode: 0o644, content: rootCertificates()},
	})
}

// rootCertificates leaves out those that Mozilla trusts only in part, which a PEM file cannot say.
func rootCertificates() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
