package trim

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/watchlist"
)

const nodesPerPage = 250

// Pages returns a client for informers, which lists Nodes a page at a time and
// trims each page. Where the API server cannot stream a list, an informer would
// otherwise hold every Node whole before it trimmed the first.
func Pages(client kubernetes.Interface) kubernetes.Interface { return pagedClient{client} }

type (
	pagedClient struct{ kubernetes.Interface }
	pagedCore   struct{ typedcore.CoreV1Interface }
	pagedNodes  struct{ typedcore.NodeInterface }
)

func (c pagedClient) CoreV1() typedcore.CoreV1Interface { return pagedCore{c.Interface.CoreV1()} }
func (c pagedCore) Nodes() typedcore.NodeInterface      { return pagedNodes{c.CoreV1Interface.Nodes()} }

// IsWatchListSemanticsUnSupported is how informers learn that a client cannot stream.
func (c pagedClient) IsWatchListSemanticsUnSupported() bool {
	return watchlist.DoesClientNotSupportWatchListSemantics(c.Interface)
}

// List returns all Nodes as they are now, which is as fresh as any informer asks for.
func (n pagedNodes) List(ctx context.Context, options metav1.ListOptions) (*corev1.NodeList, error) {
	// With a resource version, the API server may ignore the limit.
	options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", nodesPerPage
	all := &corev1.NodeList{}
	for {
		page, err := n.NodeInterface.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			trimMeta(&page.Items[i])
			trimNode(&page.Items[i])
		}
		all.ListMeta, all.Items = page.ListMeta, append(all.Items, page.Items...)
		if options.Continue = page.Continue; page.Continue == "" {
			return all, nil
		}
	}
}
