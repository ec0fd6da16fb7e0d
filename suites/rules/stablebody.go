package rules

// stableBody: once a key has been sent, its content never changes.
func stableBody(t *trial) {
	for _, w := range t.writes {
		if !w.eldest() {
			continue
		}
		first := map[string]*attempt{}
		for _, a := range w.attempts {
			original := first[a.Key]
			if original == nil {
				first[a.Key] = a
			} else if a.Key != "" && a.Digest != original.Digest {
				t.violate(w, by(a), "Encode the body once, store it, and send those bytes on every attempt. If a field is meant to change, list it under volatile in deadzone.yaml.",
					"attempt %d of write %s has the key of attempt %d but other content%s", a.number, w.Name, original.number, describeChange(original.Content, a.Content))
				break
			}
		}
	}
}
