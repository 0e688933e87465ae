package gceconf

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"sort"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/gcfg.v1"
	"gopkg.in/warnings.v0"
)

const maxFileSize = 64 << 10

type global struct {
	ProjectID          string   `gcfg:"project-id"`
	NetworkProjectID   string   `gcfg:"network-project-id"`
	LocalZone          string   `gcfg:"local-zone"`
	NetworkName        string   `gcfg:"network-name"`
	SubnetworkName     string   `gcfg:"subnetwork-name"`
	NodeTags           []string `gcfg:"node-tags"`
	NodeInstancePrefix string   `gcfg:"node-instance-prefix"`
	StackType          string   `gcfg:"stack-type"`
	APIEndpoint        string   `gcfg:"api-endpoint"`
	TokenURL           string   `gcfg:"token-url"`
	TokenBody          string   `gcfg:"token-body"`
	AlphaFeatures      []string `gcfg:"alpha-features"`

	ExternalInstanceGroupsPrefix string `gcfg:"external-instance-groups-prefix"`
	FirewallRulesManagement      string `gcfg:"firewall-rules-management"`

	// Valid in cloud-provider-gcp, so worth no warning, but not needed here.
	Multizone            bool   `gcfg:"multizone"`
	Regional             bool   `gcfg:"regional"`
	SecondaryRangeName   string `gcfg:"secondary-range-name"`
	ContainerAPIEndpoint string `gcfg:"container-api-endpoint"`
}

// Load reads and checks the file at path, without using the network. An empty
// path stands for an empty file.
func Load(path string) (*Config, error) {
	if path == "" {
		return &Config{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	config, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// Read is Load for a file's content.
func Read(r io.Reader) (*Config, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	data, err := io.ReadAll(io.LimitReader(decoded, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("larger than the limit of %d KiB", maxFileSize>>10)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	g, err := parse(text)
	if fatal := gcfg.FatalOnly(err); fatal != nil {
		return nil, locate(text, fatal)
	}
	return newConfig(g, unknownNames(err))
}

func parse(text string) (global, error) {
	var file struct{ Global global }
	err := gcfg.ReadStringInto(&file, text)
	return file.Global, err
}

var position = regexp.MustCompile(`^(\d+):\d+: `)

// locate names the line of a parse error, and never quotes it: it may hold
// token-body. gcfg gives no position for a bad value, so that one is found as
// the first line by which the file fails in the same way.
func locate(text string, fatal error) error {
	message := fatal.Error()
	if match := position.FindStringSubmatch(message); match != nil {
		return fmt.Errorf("line %s: %s", match[1], message[len(match[0]):])
	}
	lines := strings.SplitAfter(text, "\n")
	line := sort.Search(len(lines), func(n int) bool {
		_, err := parse(strings.Join(lines[:n], ""))
		err = gcfg.FatalOnly(err)
		return err != nil && err.Error() == message
	})
	return fmt.Errorf("line %d: %s", line, message)
}

// unknownNames lists each unknown section and key once.
func unknownNames(err error) []string {
	var found []string
	for _, warning := range warnings.WarningsOnly(err) {
		text := "ignoring unknown name: " + strings.TrimPrefix(warning.Error(), "can't store data at ")
		if !slices.Contains(found, text) {
			found = append(found, text)
		}
	}
	return found
}
