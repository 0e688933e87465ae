package main

import "fmt"

// target holds the most that a scenario may cost us. Zero is no limit.
type target struct {
	reads, writes, waits, megabytes, seconds, p99, peakMiB, timesFloor float64
	no404, noWrite                                                     bool
	// beatsPeer means that p99 must be below the tuned peer's.
	beatsPeer bool
}

func targets() map[string]target {
	return map[string]target{
		"join 1,000":        {reads: 20, no404: true},
		"join 5,000":        {reads: 60, no404: true, megabytes: 5, peakMiB: 100, timesFloor: 1.15},
		"join 15,000":       {reads: 180, peakMiB: 250},
		"booting":           {reads: 60, no404: true, beatsPeer: true},
		"trickle":           {reads: 120, no404: true, p99: 1.5},
		"a lone Node":       {seconds: 0.3},
		"idle 1,000":        {reads: 6},
		"idle 5,000":        {reads: 15},
		"noticed, deleted":  {seconds: 3},
		"noticed, replaced": {seconds: 3},
		"volumes":           {reads: 125, no404: true},
		"create":            {seconds: 8, reads: 70, writes: 252, waits: 60},
		"grow":              {seconds: 4.5, reads: 20, writes: 110},
		"restart":           {reads: 30, noWrite: true},
		"blip":              {seconds: 10},
		"routes":            {seconds: 10, reads: 30, waits: 100},
		"failover, SIGTERM": {seconds: 0.5},
		"failover, SIGKILL": {seconds: 17},

		"idle 5,000, with audit entries":    {reads: 1.5},
		"restart, 15,000 Nodes, 0 Services": {peakMiB: 250, noWrite: true},
		"one more Node, full subsets":       {noWrite: true},
		"idle, 200 on endpoint groups":      {reads: 60, peakMiB: 130, noWrite: true},
	}
}

// verdict is empty for a result that has no target.
func (r result) verdict(others []result) string {
	t, set := targets()[r.Scenario]
	if !set || r.Contender != ours {
		return ""
	}
	missed := ""
	check := func(what string, got, most float64, limited bool) {
		if limited && got > most {
			missed += fmt.Sprintf(" %s over %s;", what, number(most))
		}
	}
	check("reads", r.Reads, t.reads, t.reads > 0)
	check("404s", r.NotFound, 0, t.no404)
	check("writes", r.Writes, t.writes, t.writes > 0 || t.noWrite)
	check("waits", r.OperationWaits, t.waits, t.waits > 0)
	for _, other := range others {
		check("p99", r.P99, other.P99, t.beatsPeer && other.Scenario == r.Scenario && other.Contender == peerTuned)
	}
	check("MB", r.Megabytes, t.megabytes, t.megabytes > 0)
	check("seconds", r.Seconds, t.seconds, t.seconds > 0)
	check("seconds", r.Seconds, t.timesFloor*r.Floor.Seconds, t.timesFloor > 0)
	check("p99", r.P99, t.p99, t.p99 > 0)
	check("MiB", r.PeakMiB, t.peakMiB, t.peakMiB > 0)
	if missed != "" {
		return "**missed:**" + missed[:len(missed)-1]
	}
	return "met"
}
