package simulation

// step is something that happens to the cluster. It does nothing if it finds no object.
type step struct {
	weight int
	take   func(*world)
}

var steps = []step{
	{4, (*world).addMachine}, {6, (*world).changeMachine}, {2, (*world).runKubelets},
	{2, (*world).addVolume}, {1, (*world).changeVolume},
	{2, (*world).addService}, {6, (*world).editService}, {2, (*world).deleteService}, {1, (*world).replaceService},
	{1, (*world).movePods},
	{2, (*world).scaleGroup}, {4, (*world).tamper},
	{8, (*world).breakGCE}, {1, (*world).killZone}, {1, (*world).lagLists},
	{2, (*world).stallInformer}, {1, (*world).breakAPIServer}, {2, (*world).planCrash},
	{2, (*world).stallStandby}, {1, (*world).loseNodes}, {2, (*world).addRival},
	{2, (*world).fillQuota}, {1, (*world).imposePolicy}, {1, (*world).changePeering},
	{2, (*world).disturbEvents},
}

// trials begin on a converged cluster with no faults, where it is certain what must happen.
var trials = []func(*world){
	(*world).runWithWrongSetting, (*world).runWithWrongSetting, (*world).runWithWrongSetting, (*world).loseClusterID,
	(*world).contestField, (*world).contestField, (*world).loseManyNodes, (*world).refuseChange, (*world).refuseChange,
	(*world).pauseAmidAChange, (*world).pauseAmidAChange, (*world).reportDrift, (*world).reportDrift,
}

func (w *world) takeStep() {
	var lots []step
	for _, s := range steps {
		for range s.weight {
			lots = append(lots, s)
		}
	}
	pick(w, lots...).take(w)
}
