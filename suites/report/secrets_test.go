package report

import (
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver/redact"
	"github.com/deadzone/deadzone/scenarios"
)

func TestASecretLabelledOnceIsBlankedThroughout(t *testing.T) {
	r := result("lost-ack", Fail, scenarios.Once)
	r.Logs = []Log{{Of: scenarios.Client, Lines: []string{"retrying with Zq8w7e6r5t", "token=Zq8w7e6r5t"}}}
	r.Timeline = []Moment{{Text: "GET /Zq8w7e6r5t"}}
	whole := run(r)
	new(redact.Secrets).Redact(whole)
	assert.NotContains(t, render(t, JSON, whole), "Zq8w")
}

func TestOurOwnSentencesSurviveRedaction(t *testing.T) {
	sentences := []string{}
	for _, s := range scenarios.Catalog() {
		sentences = append(sentences, s.About)
	}
	files, err := filepath.Glob("../rules/*.go")
	require.NoError(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(file, -1, len(source)), source, nil, 0)
		for _, kind, text := s.Scan(); kind != token.EOF && !strings.HasSuffix(file, "_test.go"); _, kind, text = s.Scan() {
			if sentence, err := strconv.Unquote(text); kind == token.STRING && err == nil {
				sentences = append(sentences, sentence)
			}
		}
	}
	require.Greater(t, len(sentences), 150)
	redacted := slices.Clone(sentences)
	new(redact.Secrets).Redact(&redacted)
	assert.Equal(t, sentences, redacted)
}
