package reasons

import (
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryReasonIsDescribed(t *testing.T) {
	source, err := os.ReadFile("reasons.go")
	if err != nil {
		t.Fatal(err)
	}
	declared, described := map[string]bool{}, map[string]bool{}
	for _, match := range regexp.MustCompile(`= "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		declared[match[1]] = true
	}
	for _, group := range Groups() {
		for _, description := range group.Reasons {
			described[description.Reason] = description.Meaning != ""
		}
	}
	if diff := cmp.Diff(declared, described); diff != "" {
		t.Errorf("reasons (-declared +described):\n%s", diff)
	}
}
