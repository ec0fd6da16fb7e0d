package dialect

import "regexp"

// Redacted stands in for a secret.
const Redacted = "[redacted]"

// SensitiveWords is a pattern for how the names of credentials end.
const SensitiveWords = `password|passwd|secret|token|api[-_]?key|access[-_]?key|secret[-_]?key|private[-_]?key|credentials?|session(?:[-_]?id)?|signature`

var sensitiveName = regexp.MustCompile(`(?i)authorization|cookie|auth$|` + SensitiveWords)

// Sensitive reports whether a header or field of this name holds a credential.
func Sensitive(name string) bool { return sensitiveName.MatchString(name) }
