package rules

// depends: a write is not sent when the write it depends on has failed.
func depends(t *trial) {
	for _, w := range t.writes {
		for _, name := range w.After {
			// A batch may carry both, and leave the order to the server.
			parent := t.byName[name]
			alone := w.find(func(a *attempt) bool { return parent.find(func(p *attempt) bool { return p.ID == a.ID }) == nil })
			if alone != nil && parent.rejected() {
				t.violate(w, by(alone), "Hold a write until those it depends on are acknowledged, and keep holding it if one fails.",
					"write %s was sent, though it depends on write %s, which was rejected", w.Name, name)
			}
		}
	}
}
