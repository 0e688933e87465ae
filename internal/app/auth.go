package app

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/server"
	serveroptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/kubernetes/scheme"
)

// auth asks the API server who a caller is, and what it may read.
type auth struct {
	authentication *serveroptions.DelegatingAuthenticationOptions
	authorization  *serveroptions.DelegatingAuthorizationOptions
}

func newAuth() auth {
	a := auth{serveroptions.NewDelegatingAuthenticationOptions(), serveroptions.NewDelegatingAuthorizationOptions()}
	a.authentication.RemoteKubeConfigFileOptional, a.authorization.RemoteKubeConfigFileOptional = true, true
	// Without the cluster's client CA, tokens still work, and so do the controllers.
	a.authentication.TolerateInClusterLookupFailure = true
	return a
}

func (a auth) addFlags(fs *pflag.FlagSet) {
	a.authentication.AddFlags(fs)
	a.authorization.AddFlags(fs)
}

func (a auth) validate() []error {
	return slices.Concat(a.authentication.Validate(), a.authorization.Validate())
}

// protect returns a handler that serves only authorised callers. It also has serving ask for client certificates.
func (a auth) protect(handler http.Handler, serving *server.SecureServingInfo) (http.Handler, error) {
	var who server.AuthenticationInfo
	if err := a.authentication.ApplyTo(&who, serving, nil); err != nil {
		return nil, fmt.Errorf("setting up authentication: %w", err)
	}
	var may server.AuthorizationInfo
	if err := a.authorization.ApplyTo(&may); err != nil {
		return nil, fmt.Errorf("setting up authorisation: %w", err)
	}
	handler = filters.WithAuthorization(handler, may.Authorizer, scheme.Codecs)
	handler = filters.WithAuthentication(handler, who.Authenticator, filters.Unauthorized(scheme.Codecs),
		who.APIAudiences, who.RequestHeaderConfig)
	return filters.WithRequestInfo(handler, &request.RequestInfoFactory{}), nil
}
