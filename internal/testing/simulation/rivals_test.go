package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

const (
	rivalIP = "192.0.2.99"
	// The manual promises a first write and three repairs at once, and then gaps that double.
	promptWrites         = 4
	firstGap, longestGap = 5 * time.Second, 5 * time.Minute
)

// rival is another controller, which puts its own value into one field whenever it finds a different one.
type rival struct {
	field string
	// inGCE means that we see its writes only at a refresh.
	inGCE bool
	// strike returns the value that it overwrote, or "" if it wrote nothing.
	strike func() (overwritten string)
}

func (r rival) period() time.Duration {
	if r.inGCE {
		return 5 * time.Second
	}
	return 500 * time.Millisecond
}

// drawRival reports false if it finds no field to fight over.
func (w *world) drawRival() (r rival, found bool) {
	var rivals []rival
	switch w.random.IntN(3) {
	case 0:
		withOne(w, w.nodes(), func(node *corev1.Node) { rivals = w.nodeRivals(node) })
	case 1:
		withOne(w, w.servingServices(), func(s *corev1.Service) { rivals = []rival{w.statusRival(s)} })
	default:
		withOne(w, w.servingServices(), func(s *corev1.Service) { rivals = w.balancerRivals(s) })
	}
	withOne(w, rivals, func(drawn rival) { r, found = drawn, true })
	return r, found
}

func (w *world) nodeRivals(node *corev1.Node) []rival {
	on := func(field string, overwrite func(*corev1.Node) string) rival {
		return rival{field: field + " of Node " + node.Name, strike: func() (overwritten string) {
			now := w.Node(node.Name)
			if now != nil && now.UID == node.UID && isInitialized(now) && overwrite(now) != "" {
				w.editNode(node.Name, func(n *corev1.Node) { overwritten = overwrite(n) })
			}
			return overwritten
		}}
	}
	rivals := []rival{on("the addresses", overwriteAddresses), on("the zone label", removeZoneLabel)}
	if !w.aliases || runs(w.vm(node.Name)) {
		rivals = append(rivals, on("the network condition", overwriteCondition))
	}
	if w.routes && !w.aliases {
		rivals = append(rivals, w.routeRival(node))
	}
	return rivals
}

// overwriteAddresses returns the whole list, since a new VM may differ from the last in its external IP alone.
func overwriteAddresses(node *corev1.Node) (overwritten string) {
	if addresses := node.Status.Addresses; len(addresses) > 0 && addresses[0].Address != rivalIP {
		overwritten = fmt.Sprint(addresses)
		addresses[0].Address = rivalIP
	}
	return overwritten
}

// removeZoneLabel removes the one kind of label that is put back after a Node has joined.
func removeZoneLabel(node *corev1.Node) (overwritten string) {
	overwritten = node.Labels[corev1.LabelTopologyZone]
	delete(node.Labels, corev1.LabelTopologyZone)
	return overwritten
}

func overwriteCondition(node *corev1.Node) (overwritten string) {
	if condition := conditionOf(node, corev1.NodeNetworkUnavailable); condition.Status == corev1.ConditionFalse {
		overwritten, condition.Status, condition.Reason = string(condition.Status), corev1.ConditionTrue, "Rival"
	}
	return overwritten
}

func (w *world) routeRival(node *corev1.Node) rival {
	return rival{field: "the route of Node " + node.Name, inGCE: true, strike: func() string {
		now := w.Node(node.Name)
		if now == nil || now.UID != node.UID {
			return ""
		}
		// The route may have the name of an earlier Node of the same VM and range.
		for _, route := range w.ownRoutes() {
			if w.serves(route, now) {
				w.Must(w.routeTable().Delete("", route.Name))
				return route.NextHopInstance + route.NextHopIp
			}
		}
		return ""
	}}
}

func (w *world) statusRival(s *corev1.Service) rival {
	return rival{field: "the status of Service " + s.Name, strike: func() string {
		now := w.service(s.Name)
		if now == nil || now.UID != s.UID || now.Spec.Type != corev1.ServiceTypeLoadBalancer {
			return ""
		}
		overwritten := publishedIP(now)
		if overwritten == "" || overwritten == rivalIP {
			return ""
		}
		now.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: rivalIP}}
		_, err := w.Kube.CoreV1().Services(now.Namespace).UpdateStatus(w.T.Context(), now, metav1.UpdateOptions{})
		w.Must(err)
		return overwritten
	}}
}

func (w *world) balancerRivals(s *corev1.Service) []rival {
	lb, firewall := names.Of(s.UID), w.trafficFirewall(s)
	onFirewall := func(field, theirs string, list func(*compute.Firewall) *[]string) rival {
		return rival{field: field + " of " + firewall, inGCE: true, strike: func() string {
			rule := w.firewalls().Get("", firewall)
			if rule == nil || slices.Contains(*list(rule), theirs) {
				return ""
			}
			overwritten := fmt.Sprint(*list(rule))
			*list(rule) = []string{theirs}
			w.Must(w.firewalls().Put(rule))
			return overwritten
		}}
	}
	rivals := []rival{
		onFirewall("the sources", foreignRange, func(rule *compute.Firewall) *[]string { return &rule.SourceRanges }),
		onFirewall("the target tags", "rival", func(rule *compute.Firewall) *[]string { return &rule.TargetTags }),
	}
	if w.wantedKind(s) != names.External {
		return rivals
	}
	return append(rivals, rival{field: "the members of pool " + string(lb), inGCE: true, strike: func() string {
		pool := w.GCE.TargetPools.Get("", string(lb))
		if pool == nil || len(pool.Instances) == 0 {
			return ""
		}
		w.Must(w.GCE.SetPoolMembers(pool.Name))
		return strings.Join(namesIn(pool.Instances), " ")
	}})
}

// duel follows our repairs of one field, as its rival finds them.
type duel struct {
	rival
	leader *process
	value  string
	// writes counts those of one value, by one leader and with no fault. last is when the latest was found.
	writes int
	last   time.Time
}

func (w *world) addRival() {
	d := w.stretch(w.upTo(time.Minute))
	if r, found := w.drawRival(); found && w.duel == nil {
		w.startDuel(r, d)
	}
}

func (w *world) startDuel(r rival, lasts time.Duration) *duel {
	w.note("for %.1f s, a rival keeps rewriting %s", lasts.Seconds(), r.field)
	d, end := &duel{rival: r}, time.Now().Add(lasts)
	w.duel = d
	// What the rival overwrites first is no repair, even if it has to wait for that, as for a Node to join.
	struck := r.strike() != ""
	var round func()
	round = func() {
		if overwritten := r.strike(); overwritten != "" {
			if struck {
				w.checkRepair(d, overwritten)
			}
			struck = true
		}
		if time.Now().Before(end) {
			w.after(r.period(), round)
		} else {
			w.duel = nil
		}
	}
	w.after(r.period(), round)
	return d
}

// checkRepair starts its count again after anything that the product may take for a change of its own:
// another value, another leader, an edit, or a write whose reply was lost.
func (w *world) checkRepair(d *duel, value string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.noteLocked("the rival undoes a repair of %s", d.field)
	if d.leader != w.leader || d.value != value || w.disturbed.After(d.last) {
		d.leader, d.value, d.writes = w.leader, value, 0
	}
	d.writes++
	if d.writes > promptWrites {
		want := min(firstGap<<(d.writes-promptWrites-1), longestGap)
		if gap := time.Since(d.last); gap < want-d.period() {
			w.T.Errorf("write %d of %s came %s after the one before, want at least %s", d.writes, d.field, gap, want)
		}
	}
	d.last = time.Now()
}

// contestField is the trial in which nothing else goes wrong, so that the Warning is certain.
func (w *world) contestField() {
	r, found := w.drawRival()
	if !found {
		return
	}
	lasts := 90 * time.Second
	if r.inGCE {
		lasts = promptWrites * (testbed.Refresh + w.slowestOperation())
	}
	w.ResetCounts()
	d := w.startDuel(r, lasts)
	w.pass(lasts + r.period())
	if warnings := w.Events("ConflictingWriter"); d.writes < promptWrites || len(warnings) != 1 {
		w.T.Errorf("%s was repaired %d times, with the Warnings %v; want at least %d and one", r.field, d.writes, warnings, promptWrites)
	}
}
