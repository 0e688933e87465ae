package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

type panel struct {
	Title   string
	Targets []struct{ Expr string }
	// Only a panel that has words for having no data may be empty.
	FieldConfig struct{ Defaults struct{ NoValue string } }
}

// check evaluates the dashboard and the alerts. It waits, since the last step may not have been scraped yet.
func (p *prometheus) check(ctx context.Context) error {
	queries, err := p.dashboardQueries()
	if err != nil {
		return err
	}
	if err := harness.Eventually(ctx, append(queries, p.alertsAreAsExpected)...); err != nil {
		return p.explain(err)
	}
	fmt.Printf("\nChecked: Prometheus answers the dashboard's %d queries, and no alert is left but those that the story caused.\n", len(queries))
	return nil
}

func (p *prometheus) dashboardQueries() (checks []harness.Check, err error) {
	text, err := os.ReadFile(filepath.Join(p.source, "dashboard.json"))
	if err != nil {
		return nil, err
	}
	var dashboard struct{ Panels []panel }
	if err := json.Unmarshal(text, &dashboard); err != nil {
		return nil, fmt.Errorf("dashboard.json: %w", err)
	}
	variables := strings.NewReplacer("$job", "gce-reconciler", "$__rate_interval", "5m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			checks = append(checks, p.shows(panel, variables.Replace(target.Expr)))
		}
	}
	if len(checks) == 0 {
		return nil, errors.New("dashboard.json has no query")
	}
	return checks, nil
}

func (p *prometheus) shows(panel panel, query string) harness.Check {
	return func(ctx context.Context) error {
		answer, err := p.ask(ctx, "query", url.Values{"query": {query}})
		if err == nil && len(answer.Data.Result) == 0 && panel.FieldConfig.Defaults.NoValue == "" {
			err = errors.New("no data")
		}
		if err != nil {
			return fmt.Errorf("the panel %q, querying %s: %w", panel.Title, query, err)
		}
		return nil
	}
}
