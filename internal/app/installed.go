package app

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/doctor"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/installed"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// takeInstalled sets the flags that the user has not given as a workload has them, and returns its gce.conf.
func (o *options) takeInstalled(ctx context.Context, ref string) (*gceconf.Config, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*doctor.ReachTimeout)
	defer cancel()
	clients, err := newKubeClients(o)
	if err != nil {
		return nil, err
	}
	workload, err := installed.Read(ctx, clients.controllers, ref)
	if err != nil {
		return nil, err
	}
	confPath, err := o.takeFlags(workload)
	if err != nil {
		return nil, err
	}
	conf, err := o.installedConf(ctx, workload, confPath)
	if err != nil {
		return nil, err
	}
	return conf, locate(ctx, conf, workload)
}

// takeFlags returns the workload's --cloud-config, which is a path in its Pod.
func (o *options) takeFlags(workload *installed.Workload) (confPath string, err error) {
	own := []string{"kubeconfig", "master", "v"}
	o.flags.Visit(func(f *pflag.Flag) { own = append(own, f.Name) })
	// A set of its own keeps the workload from giving the tool's flags, such as --filename.
	theirs := pflag.NewFlagSet(component, pflag.ContinueOnError)
	theirs.SetOutput(&bytes.Buffer{})
	newOptions().addFlags(theirs)
	err = theirs.ParseAll(workload.Args, func(f *pflag.Flag, value string) error {
		switch {
		case f.Name == "cloud-config":
			confPath = value
		case !slices.Contains(own, f.Name):
			return o.flags.Set(f.Name, value)
		}
		return nil
	})
	if limit := workload.Env[maxVolumesVariable]; err == nil && limit != "" && !o.flags.Changed("max-attached-volumes") {
		err = o.maxAttachedVolumes.Set(limit)
	}
	return confPath, err
}

func (o *options) installedConf(ctx context.Context, workload *installed.Workload, path string) (*gceconf.Config, error) {
	if o.cloudConfig != "" {
		return gceconf.Load(o.cloudConfig)
	}
	var text []byte
	if path != "" {
		var err error
		if text, err = workload.ReadFile(ctx, path); err != nil {
			return nil, err
		}
	}
	conf, err := gceconf.Read(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// The Pod's credentials are not to be had here. The user's own must not go wherever a ConfigMap says.
	conf.UseDefaultCredentials()
	if !trustedEndpoint(conf.Endpoint) {
		return nil, fmt.Errorf("its api-endpoint is %s, which is not Google's, and would get your token; "+
			"if you trust it, put the file in --cloud-config", conf.Endpoint)
	}
	return conf, nil
}

// trustedEndpoint reports whether an endpoint is Google's, or on this machine.
func trustedEndpoint(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	if endpoint == "" || err != nil {
		return endpoint == ""
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	return ip.IsLoopback() || (parsed.Scheme == "https" && strings.HasSuffix(parsed.Hostname(), ".googleapis.com"))
}

// locate fills in what the Pod would get from its VM's metadata server. This machine's, if it has one, may say otherwise.
func locate(ctx context.Context, conf *gceconf.Config, workload *installed.Workload) error {
	if conf.Project != "" && conf.Zone != "" && conf.Network != "" {
		return nil
	}
	key, err := workload.VM(ctx)
	if err != nil {
		return err
	}
	if key.Name == "" {
		return errors.New("its gce.conf lacks project-id, local-zone or network-name, and no Node has a providerID to take them from")
	}
	conf.Project, conf.Zone = cmp.Or(conf.Project, key.Project), cmp.Or(conf.Zone, key.Zone)
	if conf.Network != "" {
		return nil
	}
	tokens, err := conf.TokenSource(ctx)
	if err != nil {
		return fmt.Errorf("%w; `gcloud auth application-default login` makes some", err)
	}
	client, err := gce.NewReadOnly(ctx, gce.Options{TokenSource: tokens, Endpoint: conf.Endpoint, UserAgent: userAgent()})
	if err != nil {
		return err
	}
	vm, err := client.GetInstance(ctx, key)
	if err != nil {
		return fmt.Errorf("reading the network of VM %s: %w", key.Name, err)
	}
	if len(vm.NICs) > 0 {
		conf.Network = vm.NICs[0].Network.Name
	}
	return nil
}
