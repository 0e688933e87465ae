package main

import "strings"

// A story is a run of scenarios that build on one another, on a cluster of its own.
type story struct {
	name string
	play func(*stage) error
	// oursOnly keeps the peer out, except that needsPeer hands over to it.
	oursOnly, needsPeer bool
	// realistic adds the emulator's realistic timing.
	realistic bool
}

func stories() []story {
	return []story{
		{name: "nodes-1000", play: func(s *stage) error { return s.inTurn(s.join(1000, 2000), s.idle, s.trickle, s.loneNode) }},
		{name: "booting", play: func(s *stage) error { return s.inTurn(s.settled(1000), s.booting) }},
		{name: "nodes-5000", play: func(s *stage) error { return s.inTurn(s.join(5000, 2000), s.idle) }},
		{name: "noticed", play: func(s *stage) error {
			return s.inTurn(s.useEvents, s.settled(100), s.noticeDeletion, s.noticeReplacement)
		}},
		{name: "events-5000", play: func(s *stage) error { return s.inTurn(s.useEvents, s.settled(5000), s.idleOnEvents) }, oursOnly: true},
		// cloud-provider-gcp labels no volumes.
		{name: "volumes", play: (*stage).volumes, oursOnly: true},
		{name: "balancers", play: func(s *stage) error { return s.inTurn(s.create(50), s.grow, s.restart, s.blip) }},
		{name: "endpoint-groups", play: (*stage).endpointGroups, oursOnly: true},
		{name: "routes", play: (*stage).routes},
		{name: "failover", play: (*stage).failover},
		{name: "hand-back", play: (*stage).handBack, oursOnly: true, needsPeer: true},

		{name: "realistic-nodes", play: func(s *stage) error { return s.inTurn(s.join(1000, 2000), s.booting) }, realistic: true},
		{name: "realistic-balancers", play: func(s *stage) error { return s.inTurn(s.create(50), s.grow) }, realistic: true},

		{name: "growth-nodes-500", play: func(s *stage) error { return s.join(500, 2000)() }, oursOnly: true},
		{name: "growth-nodes-15000", play: func(s *stage) error { return s.inTurn(s.join(15000, 2000), s.restart) }, oursOnly: true},
		{name: "growth-foreign", play: func(s *stage) error { return s.inTurn(s.join(1000, 20000), s.strayNode) }, oursOnly: true},
		{name: "growth-services-50", play: func(s *stage) error { return s.inTurn(s.unmeasured(s.create(50)), s.oneMoreHost) }, oursOnly: true},
		{name: "growth-services-500", play: func(s *stage) error { return s.inTurn(s.create(500), s.oneMoreHost, s.restart) }, oursOnly: true},
		{name: "growth-volumes-1000", play: func(s *stage) error { return s.backfill(1000) }, oursOnly: true},
		{name: "growth-volumes-10000", play: func(s *stage) error { return s.backfill(10000) }, oursOnly: true},
		{name: "mixed", play: (*stage).mixed, oursOnly: true},
	}
}

func (s story) suits(c contender, given settings) bool {
	return (c.name == ours || !s.oursOnly) && (!s.needsPeer || given.peer != "")
}

func storyNames() string {
	var names []string
	for _, s := range stories() {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}
