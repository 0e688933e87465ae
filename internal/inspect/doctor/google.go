package doctor

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (e *checker) checkConfig(ctx context.Context) bool {
	c := e.check("config")
	conf := e.Config
	if conf == nil {
		var err error
		conf, err = gceconf.Load(e.CloudConfig)
		if !c.passed(err, "Correct the file, or the path in --cloud-config.") {
			return false
		}
	}
	ctx, cancel := context.WithTimeout(ctx, ReachTimeout)
	defer cancel()
	if !c.passed(conf.Complete(ctx),
		"Outside GCE, use --from=deployment/NAME, or give --cloud-config a file that sets project-id, local-zone and network-name under [global].") {
		return false
	}
	e.conf = conf
	c.ok("Project %s, region %s, network %s.", conf.Project, conf.Region(), conf.Network)
	for _, warning := range conf.Warnings {
		c.add(Warning, warning, "Correct that line of gce.conf, or remove it.")
	}
	if e.RoutesLackCIDR {
		c.add(Warning, "Without --cluster-cidr no routes are made.",
			"Set --cluster-cidr or, if Pods need no routes, --configure-cloud-routes=false.")
	}
	return true
}

func (e *checker) checkCredentials(ctx context.Context) bool {
	c := e.check("credentials")
	tokens, err := e.conf.TokenSource(ctx)
	if err == nil {
		_, err = tokens.Token()
	}
	if !c.passed(err, "On GCE, give the VM a service account. Elsewhere, set GOOGLE_APPLICATION_CREDENTIALS, "+
		"or token-url = nil in gce.conf for gcloud's application-default login.") {
		return false
	}
	c.ok("Got an access token.")
	e.GCE.TokenSource, e.GCE.Endpoint = tokens, e.conf.Endpoint
	return true
}

func (e *checker) checkCompute(ctx context.Context) bool {
	c := e.check("compute")
	err := e.reachCompute(ctx)
	if !c.passed(err, reachFix(err)) {
		return false
	}
	c.ok("%s answers. The region's zones are %s.",
		cmp.Or(e.conf.Endpoint, "compute.googleapis.com"), strings.Join(e.zones, ", "))
	return true
}

func (e *checker) reachCompute(ctx context.Context) (err error) {
	if e.client, err = gce.NewReadOnly(ctx, e.GCE); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, ReachTimeout)
	defer cancel()
	if e.project, err = e.client.ProjectID(ctx, e.conf.Project); err != nil {
		return err
	}
	if e.networkProject, err = e.client.ProjectID(ctx, e.conf.NetworkProject); err != nil {
		return err
	}
	e.zones, err = e.client.ListZones(ctx, e.region())
	return err
}

func (e *checker) region() gce.Scope { return gce.Regional(e.project, e.conf.Region()) }

func reachFix(err error) string {
	switch {
	case errors.Is(err, gce.ErrForbidden):
		return "Enable the Compute Engine API, and grant compute.zones.list and compute.projects.get. " +
			"A VM also needs the cloud-platform access scope."
	case errors.Is(err, gce.ErrUnavailable), errors.Is(err, context.DeadlineExceeded):
		return "Check api-endpoint in gce.conf, this machine's proxy and firewall, and whether the project's read quota is spent."
	default:
		return "Check project-id, local-zone and api-endpoint in gce.conf, and that the credentials are still valid."
	}
}
