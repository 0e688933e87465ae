package loadbalancers

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// stateFor returns the planner's input, as yet without answers. It needs the lock.
func (c *Controller) stateFor(p *progress) model.State {
	return model.State{
		Cluster: c.cluster(), Peers: c.peers, Now: time.Now(),
		Memory: p.Memory, Running: p.Running, Outcomes: p.outcomes, Edited: p.edited,
	}
}

func (c *Controller) cluster() model.Cluster {
	configured := c.env.Cluster
	cluster := model.Cluster{
		Options:        c.opts,
		Region:         gce.Regional(configured.Project, configured.Region),
		Network:        gce.Global(configured.NetworkProject).Resolve(configured.Network),
		Subnet:         gce.Regional(configured.NetworkProject, configured.Region).Resolve(configured.Subnetwork),
		NetworkProject: configured.NetworkProject,
		Hosts:          c.hosts.Current(),
		Settings:       map[settings.Name]settings.Finding{},
	}
	// The ID is read before the findings, which say whether it has changed since it was checked.
	cluster.ID, cluster.HasID = c.clusterID.Get()
	if cluster.HasID {
		c.lastID = cluster.ID
	}
	for _, name := range settings.Names() {
		cluster.Settings[name] = c.env.Settings.Finding(name)
	}
	cluster.FormerID = cmp.Or(names.ClusterID(cluster.Settings[settings.ClusterID].Recovered), c.lastID)
	return cluster
}

// planUntilAnswered repeats a pass until it asks for nothing that it has not been given. Unless the
// last pass says otherwise, the item is woken from then on when one of the answers changes.
func (c *Controller) planUntilAnswered(it item, eventTarget *corev1.Service, in *model.State, pass func() (reads model.Reads, follow bool)) {
	reads, follow := pass()
	if len(in.Running) > 0 {
		// Such a pass reads nothing, and the item should go on following what the last one read.
		return
	}
	view := c.watcher.View(it)
	defer view.Close()
	for c.answer(view, eventTarget, in, reads) {
		reads, follow = pass()
	}
	if !follow {
		view.Unfollow()
	}
}

// answer looks up what in.Observed lacks, and reports whether there was any such thing.
func (c *Controller) answer(view *gcecache.View, eventTarget *corev1.Service, in *model.State, reads model.Reads) (added bool) {
	observed := &in.Observed
	for ref, since := range reads.Resources {
		fill(&observed.Resources, ref, &added, func() model.Answer[gce.Resource] { return converted(view.Resource(ref, since)) })
	}
	for ip, since := range reads.Addresses {
		fill(&observed.Addresses, ip, &added, func() model.Answer[[]*gce.Address] {
			return converted(view.Reservations(in.Region, ip, since))
		})
	}
	for _, prefix := range reads.Groups {
		fill(&observed.Groups, prefix, &added, func() model.Answer[[]*gce.InstanceGroup] {
			return converted(view.GroupsByPrefix(prefix.Scope, prefix.Name))
		})
	}
	for _, region := range reads.Zones {
		fill(&observed.Zones, region, &added, func() model.Answer[[]string] {
			zones := view.Zones(region.Project)
			answer := converted(zones)
			answer.Known = zones.State == gcecache.Present
			return answer
		})
	}
	for _, repair := range reads.Repairs {
		if eventTarget != nil {
			fill(&observed.Repairs, repair, &added, func() time.Duration { return c.rivals.Wait(rivalWrite(eventTarget, repair)) })
		}
	}
	return added
}

func fill[K comparable, V any](answers *map[K]V, question K, added *bool, lookUp func() V) {
	if _, answered := (*answers)[question]; answered {
		return
	}
	if *answers == nil {
		*answers = map[K]V{}
	}
	(*answers)[question], *added = lookUp(), true
}

func converted[V any](cached gcecache.Answer[V]) model.Answer[V] {
	answer := model.Answer[V]{Known: cached.State != gcecache.Unknown, Value: cached.Value, Writing: cached.Writing}
	if !answer.Known && gcecache.Failed(cached.Err) {
		answer.Err = cached.Err
	}
	if !cached.UnseenWrite.IsZero() {
		answer.UnseenWrite = model.UnseenWrite{Sent: cached.UnseenWrite, Until: cached.UnseenWrite.Add(gcecache.LongestWrite)}
	}
	return answer
}

func rivalWrite(eventTarget *corev1.Service, repair model.Repair) rivals.Write {
	return rivals.Write{Object: eventTarget, Field: repair.Field, Value: repair.Value}
}
