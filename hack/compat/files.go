package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var metricRow = regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (counter|gauge|histogram|summary) \\| ([^|]*) \\|")

// readMetrics reads the reference, which is generated from the code and held to it by a test. A
// running process would not do, because it shows a metric with labels only after its first use.
func readMetrics(dir string) (promises, error) {
	page, err := os.ReadFile(filepath.Join(dir, "docs", "reference.md"))
	if err != nil {
		return nil, err
	}
	found := promises{}
	for _, row := range metricRow.FindAllStringSubmatch(string(page), -1) {
		labels := strings.Split(strings.ReplaceAll(row[3], "`", ""), ", ")
		slices.Sort(labels)
		found[row[1]] = fmt.Sprintf("the type %s and the labels %v", row[2], labels)
	}
	return found, nil
}

var configField = regexp.MustCompile("(\\S+)\\s+`gcfg:\"([^\"]+)\"`")

// readConfigKeys finds the struct fields that gce.conf is parsed into.
func readConfigKeys(dir string) (promises, error) {
	found := promises{}
	err := filepath.WalkDir(filepath.Join(dir, "internal"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, field := range configField.FindAllStringSubmatch(string(source), -1) {
			found[field[2]] = "the type " + field[1]
		}
		return err
	})
	return found, err
}

// schema is the part of a JSON schema that names values and says what they may be.
type schema struct {
	Type       typeNames
	Enum       []string
	Properties map[string]schema
}

// typeNames is a schema's type, which is one name or a list of them.
type typeNames []string

func (t *typeNames) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]string)(t))
}

// readChartValues reads the chart's schema, which decides what Helm accepts.
func readChartValues(dir string) (promises, error) {
	data, err := os.ReadFile(filepath.Join(dir, "deploy", "chart", "values.schema.json"))
	if err != nil {
		return nil, err
	}
	var root schema
	if err := json.Unmarshal(data, &root); err != nil {
		return nil, fmt.Errorf("reading the chart's schema: %w", err)
	}
	found := promises{}
	root.addProperties(found, "")
	return found, nil
}

// addProperties makes each type and each choice a promise of its own, so that a value may gain more.
func (s schema) addProperties(found promises, prefix string) {
	for name, property := range s.Properties {
		for _, kind := range property.Type {
			found[fmt.Sprintf("%s%s as %s", prefix, name, kind)] = ""
		}
		for _, choice := range property.Enum {
			found[fmt.Sprintf("%s%s=%q", prefix, name, choice)] = ""
		}
		property.addProperties(found, prefix+name+".")
	}
}
