package app

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

// Wire builds on env the controllers that a command line and a gce.conf select, and returns what a
// leader runs. It is the process without its clients, ports and election, for callers that bring their own.
// The caller starts env's informers.
func Wire(args []string, conf *gceconf.Config, env controllers.Env) (lead func(context.Context) error, err error) {
	o, flags := newOptions(), pflag.NewFlagSet(component, pflag.ContinueOnError)
	o.addFlags(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if err := o.validate(); err != nil {
		return nil, err
	}
	if err := o.readClusterUID(context.Background(), env.Kube); err != nil {
		return nil, err
	}
	return wiring{options: o, conf: conf, env: env, selected: o.controllers.enabled()}.build(), nil
}
