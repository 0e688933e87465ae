package gceconf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"time"

	"cloud.google.com/go/compute/metadata"
)

const metadataTimeout = 30 * time.Second

// newMetadataClient discards the library's log, which would show tokens.
func newMetadataClient() *metadata.Client {
	return metadata.NewWithOptions(&metadata.Options{Logger: slog.New(slog.DiscardHandler)})
}

// Complete asks the metadata server for the project, zone and network, each
// only if the file left it out.
func (c *Config) Complete(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
	defer cancel()
	client := newMetadataClient()
	for _, field := range []struct {
		value      *string
		form       form
		key, entry string
	}{
		{&c.Project, projectForm, "project-id", "project/project-id"},
		{&c.Zone, zoneForm, "local-zone", "instance/zone"},
		{&c.Network, networkForm, "network-name", "instance/network-interfaces/0/network"},
	} {
		if *field.value != "" {
			continue
		}
		value, err := lookUp(ctx, client, field.entry, field.form)
		if err != nil {
			return fmt.Errorf("gce.conf does not set %s, and the metadata server did not supply it: %w", field.key, err)
		}
		*field.value = value
	}
	c.NetworkProject = cmp.Or(c.NetworkProject, c.Project)
	return nil
}

// lookUp keeps the last part of an answer such as projects/123/zones/us-east1-b.
func lookUp(ctx context.Context, client *metadata.Client, entry string, f form) (string, error) {
	answer, err := client.GetWithContext(ctx, entry)
	if err != nil {
		return "", err
	}
	_, name := path.Split(answer)
	name, err = f.clean(entry, name)
	if err == nil && name == "" {
		return "", errors.New(entry + " is empty")
	}
	return name, err
}
