package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// FakeToken is a pattern for the tokens that a fake issues.
const FakeToken = `dzt_[A-Z2-7]{26}`

// A label is a way in which text marks a credential.
type label struct {
	// hints are words of which a match holds one. They spare most text the pattern, which is far slower.
	hints []string
	// The pattern's last group that took part is the credential.
	pattern *regexp.Regexp
	// prose means that a sentence can match too, so that a plain word stays.
	prose bool
}

const (
	secretName = `(?i)(?:` + dialect.SensitiveWords + `|passphrase|\bjwt|\bsig|\bauth)`
	assigned   = `\\?["']?\s*(?:=>|[:=])\s*\[?\s*`
	quoted     = `(?:\\"((?:[^"\\]|\\[^"])+)|"((?:[^"\\]|\\.)+)|(?:'\\')?'([^']+))`
	bare       = `([^\s"'&\\,;]+)`
)

var (
	nameHints   = []string{"pass", "secret", "token", "apikey", "api-key", "api_key", "access", "private", "credential", "session", "sig", "jwt", "auth"}
	headerHints = []string{"authorization", "cookie"}
)

var labels = []label{
	{hints: headerHints, pattern: regexp.MustCompile(`(?i)(?:authorization|cookie)` + assigned + quoted)},
	{hints: headerHints, pattern: regexp.MustCompile(`(?i)cookie\s*[:=]\s*\[?([\w.-]+=(?:"[^"]*"|[^"'\\\n])+)`)},
	{hints: headerHints, pattern: regexp.MustCompile(`(?i)authorization\s*[:=]\s*\[?(?:digest|oauth|aws4\S*) +([^'\n]+)`)},
	{hints: headerHints, pattern: regexp.MustCompile(`(?i)authorization\s*[:=]\s*\[?[a-z-]+ +([\w.~+/=:-]{4,})`)},
	{hints: headerHints, pattern: regexp.MustCompile(`(?i)(?:authorization|cookie)\s*[:=]\s*\[?([\w.~+/=:-]+)`), prose: true},
	{hints: nameHints, pattern: regexp.MustCompile(secretName + assigned + quoted)},
	{hints: nameHints, pattern: regexp.MustCompile(secretName + `(?:["']?[=:]|["']: )` + bare)},
	{hints: nameHints, pattern: regexp.MustCompile(secretName + `(?:: +| = )` + bare), prose: true},
	{hints: []string{"passw"}, pattern: regexp.MustCompile(`(?i)passw(?:or)?d(?:: +| = )` + bare)},
	{hints: nameHints, pattern: regexp.MustCompile(`(?:^|\s)--?[\w-]*` + secretName + `\s+(?:` + quoted + `|([^\s'"-][^\s'"]*))`)},
	{hints: []string{"bearer "}, pattern: regexp.MustCompile(`(?i)\bbearer +([\w.~+/=-]{6,})`), prose: true},
	{hints: []string{"://"}, pattern: regexp.MustCompile(`://[^/\s:@]*:([^/\s]+)@`)},
	{hints: []string{" -u ", " --user "}, pattern: regexp.MustCompile(` (?:-u|--user) +["']?[^\s:]*:([^\s'"]+)`)},
	// These say what they are by their shape: our own tokens, JWTs, and the keys of some large APIs.
	{hints: []string{"dzt_"}, pattern: regexp.MustCompile(`(` + FakeToken + `)`)},
	{hints: []string{"eyj"}, pattern: regexp.MustCompile(`(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`)},
	{hints: []string{"k_live_", "k_test_", "ghp_", "ghs_", "github_pat_"}, pattern: regexp.MustCompile(`\b((?:[sr]k_(?:live|test)|gh[ps]|github_pat)_\w{8,})`)},
}

// blankLabelled blanks each credential that text marks as one, and tells found of it.
func blankLabelled(text string, found func(string)) string {
	lower := strings.ToLower(text)
	for _, l := range labels {
		if slices.ContainsFunc(l.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			text = l.blank(text, found)
		}
	}
	return text
}

func (l label) blank(text string, found func(string)) string {
	var blanked strings.Builder
	done := 0
	for _, groups := range l.pattern.FindAllStringSubmatchIndex(text, -1) {
		for groups[len(groups)-1] < 0 {
			groups = groups[:len(groups)-2]
		}
		from, to := groups[len(groups)-2], groups[len(groups)-1]
		if value := text[from:to]; !isStandIn(value) && (!l.prose || !plainWord.MatchString(value)) {
			found(value)
			blanked.WriteString(text[done:from] + dialect.Redacted)
			done = to
		}
	}
	return blanked.String() + text[done:]
}

var (
	// A word of a sentence, or a short number such as a status, with its punctuation.
	plainWord = regexp.MustCompile(`^\W*(?:[A-Za-z][a-z]{0,14}|\d{0,3})\W*$`)
	standIn   = regexp.MustCompile(`^(?:[A-Za-z]+ )?(?:\[?redacted\]?\W*|\$[A-Z_][A-Z0-9_]*|\$\{\w+\}|\$\(.*|\{\{[^{}]*\}\}\W*|(?:undefined|null|None|<nil>|true|false)\W*|\W{1,2})$`)
)

// isStandIn reports whether text only stands where a credential would: a
// variable, a placeholder, or the sign that there was none, which may be the bug.
func isStandIn(text string) bool { return standIn.MatchString(text) }

// looksRandom reports whether text could not be an ordinary word or number.
func looksRandom(text string) bool {
	return len(text) >= 8 && strings.ContainsAny(text, "0123456789") && strings.ToLower(text) != strings.ToUpper(text)
}
