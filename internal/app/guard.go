package app

import (
	"errors"

	"github.com/spf13/pflag"
	serveroptions "k8s.io/apiserver/pkg/server/options"

	"github.com/gce-reconciler/gce-reconciler/internal/node/attachguard"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

type guardOptions struct {
	enabled bool
}

func (g *guardOptions) addFlags(fs *pflag.FlagSet) {
	fs.BoolVar(&g.enabled, "attach-guard", false,
		"Serve the admission webhook that refuses a VolumeAttachment on a full Node. Needs --tls-cert-file.")
}

func (g *guardOptions) validate(serving *serveroptions.SecureServingOptions) (errs []error) {
	if g.enabled && serving.BindPort == 0 {
		errs = append(errs, errors.New("--attach-guard is served on --secure-port, which must not be 0"))
	}
	if files := serving.ServerCert.CertKey; g.enabled && (files.CertFile == "" || files.KeyFile == "") {
		errs = append(errs,
			errors.New("--attach-guard needs --tls-cert-file and --tls-private-key-file, with a certificate that the API server trusts"))
	}
	return errs
}

// serveGuard registers the guard's informers. Every replica answers, leader or not.
func (p *process) serveGuard(env controllers.Env) error {
	if !p.options.guard.enabled {
		return nil
	}
	guard, err := attachguard.New(attachguard.Options{
		Kube:      env.Kube,
		Informers: env.Informers,
		Limit:     p.options.maxAttachedVolumes.InForce,
		Log:       p.log.Named("attachguard"),
		Metrics:   p.metrics,
	})
	if err != nil {
		return err
	}
	p.mux.Handle("POST "+attachguard.Path, guard)
	return nil
}
