package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

var releaseInMakefile = regexp.MustCompile(`(?m)^RELEASE := (\S+)$`)

// InstallLastRelease builds the Makefile's RELEASE from the git history, and returns its binary.
// Until the Env stops, every replica has that release's manifest and IAM role, as if an
// operator upgraded nothing but the image.
func (e *Env) InstallLastRelease(ctx context.Context) (binary string, err error) {
	tree, err := e.buildLastRelease(ctx)
	if err != nil {
		return "", err
	}
	e.onStop(func(ctx context.Context) error { return e.applyManifest(ctx, e.root) })
	if err := e.applyManifest(ctx, tree); err != nil {
		return "", err
	}
	role, err := os.ReadFile(filepath.Join(tree, ControllerRole))
	if err != nil {
		return "", err
	}
	e.expectedRefusals = []string{"zoneOperations.list", "regionOperations.list", "globalOperations.list"}
	return filepath.Join(tree, "reconciler"), e.GCE.GrantRole(ctx, role)
}

// buildLastRelease returns the directory that holds the release's files, and its binary.
func (c *Cluster) buildLastRelease(ctx context.Context) (tree string, err error) {
	makefile, err := os.ReadFile(filepath.Join(c.root, "Makefile"))
	if err != nil {
		return "", err
	}
	release := releaseInMakefile.FindSubmatch(makefile)
	if release == nil {
		return "", errors.New("the Makefile names no RELEASE")
	}
	if tree, err = os.MkdirTemp(c.dir, "release-"); err != nil {
		return "", err
	}
	archive := filepath.Join(tree, "release.tar")
	for _, args := range [][]string{
		{"git", "-C", c.root, "archive", "--output=" + archive, "--end-of-options", string(release[1])},
		{"tar", "-xf", archive},
		// These are buildLocal's tags, so the dependencies come from the build cache.
		{"go", "build", buildTags, "-buildvcs=false", "-ldflags=-s -w", "./cmd/reconciler"},
	} {
		command := exec.CommandContext(ctx, args[0], args[1:]...)
		command.Dir = tree
		if output, err := command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building the release %s, which needs the git history: %v: %w\n%s", release[1], args, err, output)
		}
	}
	return tree, nil
}
