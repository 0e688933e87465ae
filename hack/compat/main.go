// Command compat fails if this tree has dropped or changed anything that a release promised: the Go
// API of pkg, flags, metrics, gce.conf keys and chart values. Run it with `make check-compat`.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// releaseDir is the same in every run, so that Go's build cache knows its packages again.
const releaseDir = "bin/release"

func main() {
	release := flag.String("release", "", "The tag or commit to compare this tree with.")
	apidiff := flag.String("apidiff", "apidiff", "Path to the apidiff program.")
	flag.Parse()
	if err := check(*release, *apidiff); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// promises maps the name of each thing that users rely on to what must stay true of it.
type promises map[string]string

// A reader finds one kind of promise in the source tree at dir.
type reader func(dir string) (promises, error)

func check(release, apidiff string) error {
	if err := extract(release, releaseDir); err != nil {
		return err
	}
	errs := []error{checkGoAPI(apidiff, releaseDir, ".")}
	readers := map[string]reader{
		"flags": readFlags, "metrics": readMetrics, "gce.conf keys": readConfigKeys, "chart values": readChartValues,
	}
	for _, kind := range slices.Sorted(maps.Keys(readers)) {
		count, err := compare(readers[kind], releaseDir, ".")
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", kind, err))
		} else {
			fmt.Printf("%s: all %d are kept\n", kind, count)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("the comparison with the release %s failed:\n%w", release, err)
	}
	return nil
}

// compare returns how many promises the release made, and an error for each that is broken. New ones are allowed.
func compare(read reader, releasedDir, currentDir string) (int, error) {
	released, err := read(releasedDir)
	if err != nil {
		return 0, fmt.Errorf("reading the release: %w", err)
	}
	if len(released) == 0 {
		return 0, errors.New("found none in the release, so nothing would be checked")
	}
	current, err := read(currentDir)
	if err != nil {
		return 0, fmt.Errorf("reading this tree: %w", err)
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(released)) {
		now, exists := current[name]
		if !exists {
			errs = append(errs, fmt.Errorf("%s is gone", name))
		} else if now != released[name] {
			errs = append(errs, fmt.Errorf("%s had %s, and now has %s", name, released[name], now))
		}
	}
	return len(released), errors.Join(errs...)
}

// extract replaces dir with the files of the release.
func extract(release, dir string) error {
	if release == "" {
		return errors.New("-release must name a tag or commit")
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	archive := filepath.Join(dir, "release.tar")
	if _, err := run(".", "git", "archive", "--output="+archive, "--end-of-options", release); err != nil {
		return fmt.Errorf("cannot read the release %s (a shallow clone needs `git fetch --unshallow`): %w", release, err)
	}
	_, err := run(dir, "tar", "-xf", filepath.Base(archive))
	return err
}

// run runs a program in dir, and returns what it printed.
func run(dir, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir, command.Stderr = dir, &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}
