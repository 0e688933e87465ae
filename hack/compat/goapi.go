package main

import (
	"fmt"
	"path/filepath"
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
	if changes != "" {
		return fmt.Errorf("the Go API has incompatible changes:\n%s", changes)
	}
	fmt.Println("Go API: compatible")
	return nil
}
