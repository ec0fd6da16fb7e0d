package certificate

import (
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/deadzone/deadzone/suites/report"
)

var badge = template.Must(template.New("badge").Parse(`<svg xmlns="http://www.w3.org/2000/svg" width="{{.Width}}" height="20" role="img">
<title>{{.Title}}</title>
<clipPath id="round"><rect width="{{.Width}}" height="20" rx="3"/></clipPath>
<g clip-path="url(#round)" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
{{- range .Parts}}
<rect x="{{.X}}" width="{{.Width}}" height="20" fill="{{.Fill}}"/>
<text x="{{.TextX}}" y="14" textLength="{{.TextWidth}}" fill="#fff">{{.Text}}</text>
{{- end}}
</g>
</svg>
`))

type badgePart struct {
	Text, Fill                 string
	X, Width, TextX, TextWidth int
}

// Badge writes the awards as an SVG image.
func Badge(w io.Writer, c *Certificate) error {
	parts := []badgePart{{Text: "deadzone, self-run", Fill: "#444c5a"}}
	var titles []string
	for _, a := range c.Awards {
		part := badgePart{Text: fmt.Sprintf("%s: %s", a.Subject, a.Level), Fill: []string{"#0b5cc4", "#00727a", "#17703c"}[max(0, a.Level.Rank())]}
		if a.Level == NoLevel {
			part = badgePart{Text: fmt.Sprintf("%s: not certified", a.Subject), Fill: "#c0202c"}
		}
		parts = append(parts, part)
		titles = append(titles, a.Title()+": "+report.Printable(a.Name))
	}
	const padding, letterWidth = 7, 6
	width := 0
	for i := range parts {
		p := &parts[i]
		p.X, p.TextX, p.TextWidth = width, width+padding, len(p.Text)*letterWidth
		p.Width = p.TextWidth + 2*padding
		width += p.Width
	}
	// XML has no way to write the last two code points of the basic plane.
	title := strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(strings.Join(titles, "; "))
	return badge.Execute(w, map[string]any{"Width": width, "Title": title, "Parts": parts})
}
