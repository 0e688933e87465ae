package app

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages, err := fs.Glob(repository, "docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("the pages are %v: %v", pages, err)
	}
	for _, page := range append(pages, "README.md") {
		for _, link := range matches(readFile(t, page), `\]\(([^):]+)\)`) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s: %v", page, link, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(readFile(t, target)), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, link)
			}
		}
	}
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range matches(page, `(?m)^#+ (.*)`) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return anchors
}

func TestTheManualHasTheAnnotationsAndKeysOfTheCode(t *testing.T) {
	source, page := productSource(t), readFile(t, "docs/reference.md")
	named := slices.Concat(
		matches(source, `Annotation\s+= "(.+)"`), matches(source, `"(networking\.gke\.io/[\w-]+)", "`), matches(source, `gcfg:"(.+)"`))
	if len(named) < 40 {
		t.Fatalf("only these were found in the code: %v", named)
	}
	for _, key := range named {
		if !strings.Contains(page, "`"+key+"`") {
			t.Errorf("the reference lacks %s", key)
		}
	}
	// Kubernetes itself has the constant for the source ranges.
	source += `"service.beta.kubernetes.io/load-balancer-source-ranges"`
	for _, key := range matches(page, "(?m)^\\| `([\\w.-]+/[\\w-]+)` \\|") {
		if !strings.Contains(source, `"`+key+`"`) {
			t.Errorf("the reference has %s, which the code does not name", key)
		}
	}
}

// productSource leaves out the tests, and the generator of the reference.
func productSource(t *testing.T) string {
	var source strings.Builder
	for _, top := range []string{"internal", "pkg"} {
		err := fs.WalkDir(repository, top, func(name string, _ fs.DirEntry, err error) error {
			if name == "internal/app/reference" || name == "internal/testing" {
				return fs.SkipDir
			}
			if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
				source.WriteString(readFile(t, name))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return source.String()
}
