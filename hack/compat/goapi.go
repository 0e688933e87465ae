package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// checkGoAPI fails if a program that compiles against the release's pkg might not compile against this tree's.
func checkGoAPI(apidiff, releasedDir, currentDir string) error {
	module, err := run(releasedDir, "go", "list", "-m")
	if err != nil {
		return err
	}
	exported, err := filepath.Abs(filepath.Join(releasedDir, "pkg.export"))
	if err != nil {
		return err
	}
	// With -m, apidiff takes every package below the path.
	if _, err := run(releasedDir, apidiff, "-m", "-w", exported, module+"/pkg"); err != nil {
		return err
	}
	changes, err := run(currentDir, apidiff, "-m", "-incompatible", exported, module+"/pkg")
	if err != nil {
		return err
	}
	// apidiff succeeds even if it finds some.
	if breaking := withoutMoves(changes, module, currentDir); breaking != "" {
		return fmt.Errorf("the Go API has incompatible changes:\n%s", breaking)
	}
	fmt.Println("Go API: compatible")
	return nil
}

var changedType = regexp.MustCompile(`: changed from (.+) to (.+)$`)

// withoutMoves drops the lines of apidiff's report whose only change is that an internal type has moved.
//
// Another module cannot name such a type. It can only pass a value from one of our functions to
// another, which still compiles if the type has moved to the same place in all of them. So the
// type must keep its name, have one new package, and its old package must be gone.
func withoutMoves(report, module, currentDir string) string {
	internalType := regexp.MustCompile(regexp.QuoteMeta(module) + `/(internal/[\w/]+)\.(\w+)`)
	withoutPackages := func(text string) string { return internalType.ReplaceAllString(text, "internal.$2") }
	movedTo := map[string]string{}
	isMove := func(line string) bool {
		change := changedType.FindStringSubmatch(line)
		if change == nil || change[1] == change[2] || withoutPackages(change[1]) != withoutPackages(change[2]) {
			return false
		}
		current := internalType.FindAllString(change[2], -1)
		for i, released := range internalType.FindAllStringSubmatch(change[1], -1) {
			from, oldPackage, to := released[0], released[1], current[i]
			movedTo[from] = cmp.Or(movedTo[from], to)
			remaining, _ := filepath.Glob(filepath.Join(currentDir, oldPackage, "*.go")) // The pattern is valid.
			if movedTo[from] != to || (from != to && len(remaining) > 0) {
				return false
			}
		}
		return true
	}
	return strings.Join(slices.DeleteFunc(strings.Split(report, "\n"), isMove), "\n")
}
