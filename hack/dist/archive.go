package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path"
)

// entry is a file, or a symbolic link. Entries have no time or owner, so a build is reproducible.
type entry struct {
	name, link string
	mode       int64
	content    []byte
}

// archive holds the binary, and what it takes to install and run it.
func archive(root string, b binary) ([]byte, error) {
	files, err := readEntries(os.DirFS("."), root, "LICENSE", "README.md", "deploy", "docs")
	if err != nil {
		return nil, err
	}
	plain, err := pack(append([]entry{{name: path.Join(root, "reconciler"), mode: 0o755, content: b.content}}, files...))
	return compress(plain), err
}

// readEntries returns the files at or below the paths in source, with root in front of their names.
func readEntries(source fs.FS, root string, paths ...string) (entries []entry, err error) {
	for _, top := range paths {
		err := fs.WalkDir(source, top, func(name string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() {
				return err
			}
			content, err := fs.ReadFile(source, name)
			entries = append(entries, entry{name: path.Join(root, name), mode: 0o644, content: content})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func pack(entries []entry) ([]byte, error) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	var errs []error
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: e.mode, Size: int64(len(e.content))}
		if e.link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, e.link
		}
		errs = append(errs, w.WriteHeader(header))
		_, err := w.Write(e.content)
		errs = append(errs, err)
	}
	errs = append(errs, w.Close())
	return packed.Bytes(), errors.Join(errs...)
}

func compress(plain []byte) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	// Writing to a buffer cannot fail.
	_, _ = w.Write(plain)
	_ = w.Close()
	return compressed.Bytes()
}
