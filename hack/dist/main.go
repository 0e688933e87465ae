// Command dist builds a release: an archive for each platform, an OCI image for those
// that are Linux, the chart and their checksums. With -image it builds one image, for
// `docker load`. It needs no container engine and no registry. Run it from the repository's root.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

const (
	project          = "gce-reconciler"
	out              = "dist"
	reconcilerSource = "cmd/reconciler"
)

type binary struct {
	os, arch, version string
	content           []byte
}

func main() {
	platforms := flag.String("platforms", "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64", "The platforms to build for.")
	repository := flag.String("repository", localRepository, "Where the image will be pushed, and so where the chart looks for it.")
	tag := flag.String("image", "", "Build no release, but one image with this name.")
	source := flag.String("source", reconcilerSource, "The directory of the program that -image holds.")
	output := flag.String("output", "bin/image.tar", "The file that -image is written to.")
	flag.Parse()
	var err error
	if *tag != "" {
		err = localImage(*tag, *source, *output)
	} else {
		err = release(strings.Fields(*platforms), *repository)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

// localImage builds for this machine's architecture, as `docker build` would.
func localImage(reference, source, output string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return fmt.Errorf("-image: %w", err)
	}
	b, err := build(source, "linux/"+runtime.GOARCH)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(output), 0o755); err != nil {
		return err
	}
	return writeDockerArchive(output, tag, b)
}

func release(platforms []string, repository string) error {
	if _, err := name.NewRepository(repository); err != nil {
		return fmt.Errorf("-repository takes a name with no tag: %w", err)
	}
	if err := errors.Join(os.RemoveAll(out), os.Mkdir(out, 0o755)); err != nil {
		return err
	}
	var sums strings.Builder
	publish := func(name string, content []byte, err error) error {
		if err != nil {
			return err
		}
		fmt.Println(filepath.Join(out, name))
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), name)
		return os.WriteFile(filepath.Join(out, name), content, 0o644)
	}

	var linux []binary
	for _, platform := range platforms {
		b, err := build(reconcilerSource, platform)
		if err != nil {
			return err
		}
		name := strings.Join([]string{project, b.version, b.os, b.arch}, "_")
		content, err := archive(name, b)
		if err := publish(name+".tar.gz", content, err); err != nil {
			return err
		}
		if b.os == "linux" {
			linux = append(linux, b)
		}
	}
	if len(linux) > 0 {
		version := linux[0].version
		content, err := ociArchive(repository, linux)
		if err := publish(project+"_"+version+"_oci.tar", content, err); err != nil {
			return err
		}
		content, err = chartArchive(repository, version)
		if err := publish(project+"-"+chartVersion(version)+".tgz", content, err); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), []byte(sums.String()), 0o644)
}

// build takes the version that Go stamps from the checkout's tag or commit.
func build(source, platform string) (b binary, err error) {
	b.os, b.arch, _ = strings.Cut(platform, "/")
	dir, err := os.MkdirTemp("", "dist-")
	if err != nil {
		return b, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "binary")
	cmd := exec.Command("go", "build", "-C", source, "-tags=grpcnotrace", "-trimpath", "-ldflags=-s -w", "-o", path)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+b.os, "GOARCH="+b.arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return b, fmt.Errorf("building for %s: %w", platform, err)
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return b, err
	}
	// An image's tag can hold no "+" or brackets.
	b.version = strings.NewReplacer("+", "-", "(", "", ")", "").Replace(info.Main.Version)
	b.content, err = os.ReadFile(path)
	return b, err
}
