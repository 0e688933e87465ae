package app

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/controller-manager/pkg/clientbuilder"
)

// Kubernetes gives these ServiceAccounts of kube-system their roles in every cluster.
const (
	nodeAccount      = "node-controller"
	serviceAccount   = "service-controller"
	routeAccount     = "route-controller"
	clusterIDAccount = "cloud-provider"
)

// accounts holds the client for each account that a selected controller acts as.
type accounts map[string]kubernetes.Interface

// newAccounts gives every account the process's own client, unless --use-service-account-credentials is set.
func (p *process) newAccounts(selected selection) (accounts, error) {
	network := p.options.podNetwork
	needed := map[string]bool{
		nodeAccount:      selected.has(nodeController) || selected.has(lifecycleController) || network.allocate,
		serviceAccount:   selected.has(serviceController),
		clusterIDAccount: selected.has(serviceController),
		routeAccount:     network.routes,
	}
	// The builder adds an account's token only to requests that have none, so remove our own from its config.
	anonymous := rest.AnonymousClientConfig(p.kube.config)
	builder := clientbuilder.NewDynamicClientBuilder(anonymous, p.kube.controllers.CoreV1(), metav1.NamespaceSystem)
	clients := accounts{}
	for name := range needed {
		clients[name] = p.kube.controllers
		if needed[name] && p.options.useAccounts {
			var err error
			if clients[name], err = builder.Client(name); err != nil {
				return nil, fmt.Errorf("--use-service-account-credentials: acting as %s/%s: %w", metav1.NamespaceSystem, name, err)
			}
		}
	}
	return clients, nil
}
