package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const header = `| Scenario | Contender | Runs | Reads | 404s | Writes | Waits | MB | API writes | Seconds | p50 | p99 | CPU s | Peak MiB | Target, notes |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|
`

// save adds runs to the files, and returns the table of all.
func save(out string, fresh ...result) (string, error) {
	var all []result
	if stored, err := os.ReadFile(out + ".json"); err == nil {
		if err := json.Unmarshal(stored, &all); err != nil {
			return "", fmt.Errorf("%s.json: %w", out, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	all = sorted(append(all, fresh...))
	text, err := json.MarshalIndent(all, "", " ")
	table, rows := header, medians(all)
	for _, r := range rows {
		table += r.row(rows) + "\n"
	}
	return table, errors.Join(err, os.MkdirAll(filepath.Dir(out), 0o755), os.WriteFile(out+".json", append(text, '\n'), 0o644),
		os.WriteFile(out+".md", []byte(table), 0o644), os.WriteFile(out+".svg", []byte(chart(rows)), 0o644))
}

// sorted keeps runs in the stories' order, and a scenario's together with ours first.
func sorted(all []result) []result {
	first := func(scenario string) int {
		return slices.IndexFunc(all, func(other result) bool { return other.Scenario == scenario })
	}
	place := func(name string) int {
		return slices.IndexFunc(stories(), func(s story) bool { return s.name == name })
	}
	return slices.SortedStableFunc(slices.Values(all), func(a, b result) int {
		return cmp.Or(place(a.Story)-place(b.Story), first(a.Scenario)-first(b.Scenario), strings.Compare(a.Contender, b.Contender))
	})
}

// medians takes sorted runs, and returns one result for each scenario and contender.
// Of an even number of runs it takes the higher of the two in the middle.
func medians(all []result) (rows []result) {
	for len(all) > 0 {
		row := all[0]
		for row.Runs < len(all) && all[row.Runs].Scenario == row.Scenario && all[row.Runs].Contender == row.Contender {
			row.Runs++
		}
		for i, figure := range row.figures() {
			var values []float64
			for _, run := range all[:row.Runs] {
				values = append(values, *run.figures()[i])
			}
			*figure = slices.Sorted(slices.Values(values))[row.Runs/2]
		}
		rows, all = append(rows, row), all[row.Runs:]
	}
	return rows
}

func (r *result) figures() []*float64 {
	return []*float64{
		&r.Reads, &r.NotFound, &r.Writes, &r.OperationWaits, &r.Megabytes, &r.APIWrites,
		&r.Seconds, &r.P50, &r.P99, &r.CPUSeconds, &r.PeakMiB, &r.Floor.Seconds,
	}
}

// row puts each figure's floor after it, in brackets. Some targets depend on the other rows.
func (r result) row(others []result) string {
	floored := func(figure, least float64) string {
		if least == 0 {
			return number(figure)
		}
		return number(figure) + " (" + number(least) + ")"
	}
	optional := func(figure, least float64) string {
		if figure == 0 {
			return ""
		}
		return floored(figure, least)
	}
	return "| " + strings.Join([]string{
		r.Scenario, r.Contender, fmt.Sprint(max(r.Runs, 1)), floored(r.Reads, r.Floor.Reads), number(r.NotFound), floored(r.Writes, r.Floor.Writes), number(r.OperationWaits),
		number(r.Megabytes), floored(r.APIWrites, r.Floor.APIWrites), optional(r.Seconds, r.Floor.Seconds), optional(r.P50, 0), optional(r.P99, 0),
		number(r.CPUSeconds), number(r.PeakMiB), r.verdict(others) + r.Note,
	}, " | ") + " |"
}

// number keeps two or three figures.
func number(value float64) string {
	switch {
	case value >= 100 || value == float64(int(value)):
		return thousands(int(value + 0.5))
	case value >= 1:
		return fmt.Sprintf("%.1f", value)
	default:
		return fmt.Sprintf("%.2f", value)
	}
}

func thousands(n int) string { return message.NewPrinter(language.English).Sprint(n) }
