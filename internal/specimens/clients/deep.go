package clients

import "github.com/deadzone/deadzone/scenarios"

// Deep lists the specimens whose bug takes several troubles together. They pass
// the whole catalog, and are there for exploration to find.
var Deep = []Specimen{
	bug("recovery-fails-on-401", "a write that is resent after a launch takes a 401 for a rejection", "", scenarios.Reauth, recoveryFailsOn401).also(scenarios.Honest),
	bug("5xx-disproves-lost-reply", "takes a 5xx as proof that the unanswered attempt before it failed too, and starts afresh", "", scenarios.Once, newKeyAfterLossThen5xx).also(scenarios.StableKey),
	bug("offline-ends-refresh", "gives up a failing refresh when the link goes down, and stays paused", "", scenarios.Drains, offlineEndsRefresh),
	bug("pause-survives", "stores the pause for a refresh, which a launch does not resume", "", scenarios.Drains, pauseSurvives),
	bug("recovered-goes-last", "after a launch, a write that had been tried goes to the back of the queue", "", scenarios.Order, recoveredGoesLast),
}
