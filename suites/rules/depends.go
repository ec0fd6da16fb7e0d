package rules

// depends: a write is not sent when the write it depends on has failed.
func depends(t *trial) {
	const remedy = "Hold a write until those it depends on are acknowledged, and keep holding it if one fails."
	for _, w := range t.writes {
		for _, name := range w.After {
			// A batch may carry both, and leave the order to the server.
			parent := t.byName[name]
			alone := w.find(func(a *attempt) bool { return parent.find(func(p *attempt) bool { return p.ID == a.ID }) == nil })
			switch {
			case alone == nil || len(w.twins) > 1:
			case parent.rejected:
				t.violate(w, by(alone), remedy, "write %s was sent, though it depends on write %s, which was rejected", w.Name, name)
			case parent.held && parent.promised() && parent.leftUnsent && len(parent.attempts) == 0 && parent.nextEdit == nil:
				t.violate(w, by(alone), remedy, "write %s was sent, though it depends on write %s, which is held behind one that failed", w.Name, name)
			}
		}
	}
}
