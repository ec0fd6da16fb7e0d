package rules

// owner: a write travels only as the user who made it.
func owner(t *trial) {
	for _, w := range t.writes {
		a := w.find(func(a *attempt) bool { return a.Token != nil && a.Token.User != string(w.User) })
		if a != nil && len(w.twins) == 1 {
			t.violate(w, by(a), "Store the user with each write, and send it only with that user's token.",
				"write %s was made by %s and sent as %s", w.Name, w.User, a.Token.User)
		}
	}
}
