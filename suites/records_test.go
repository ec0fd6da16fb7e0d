package suites

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

func TestOnlyRecordsAlikeButForTheirIDsAreSeveralEffects(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want int
	}{
		"inserted twice":     {`[{"id":1,"n":"dzA"},{"id":2,"n":"dzA"},{"id":3,"n":"dzB"},{"id":4,"n":"dzB"}]`, 2},
		"wrapped, and timed": {`{"orders":[{"id":1,"at":5,"n":"dzA"},{"id":2,"at":6,"n":"dzA"},{"id":3,"at":9,"n":"dzB"},{"id":4,"at":9,"n":"dzB"}]}`, 2},
		"now and then":       {`[{"id":1,"n":"dzA"},{"id":2,"n":"dzA"},{"id":3,"n":"dzB"}]`, 2},
		"and its latest":     {`[{"id":1,"is":"past","n":"dzB"},{"id":2,"is":"past","n":"dzA"},{"id":3,"is":"now","n":"dzA"}]`, 1},
		"two fields":         {`[{"id":1,"n":"dzA","m":"dzA"},{"id":2,"n":"dzB","m":"dzB"}]`, 1},
		"a join":             {`[{"id":1,"n":"dzA"},{"id":1,"n":"dzA"},{"id":2,"n":"dzB"},{"id":2,"n":"dzB"}]`, 1},
		"two lists":          {`{"audit":[{"id":1,"n":"dzA"},{"id":2,"n":"dzB"}],"orders":[{"id":7,"n":"dzA"},{"id":8,"n":"dzB"}]}`, 1},
		"double entry":       {`[{"id":1,"sum":-5,"n":"dzA"},{"id":2,"sum":5,"n":"dzA"},{"id":3,"sum":-5,"n":"dzB"},{"id":4,"sum":5,"n":"dzB"}]`, 1},
		"two recipients":     {`[{"id":1,"to_id":1,"n":"dzA"},{"id":2,"to_id":2,"n":"dzA"},{"id":3,"to_id":1,"n":"dzB"},{"id":4,"to_id":2,"n":"dzB"}]`, 1},
		"a log in words":     {`[{"id":1,"n":"got dzA"},{"id":2,"n":"did dzA"},{"id":3,"n":"got dzB"},{"id":4,"n":"did dzB"}]`, 1},
		"plain text":         {"1 dzA\n2 dzA\n3 dzB\n4 dzB", 1},
	} {
		tree, _ := dialect.ParseJSON([]byte(c.text))
		assert.Equal(t, c.want, likeRecords(tree, "dzA", "dzB"), name)
	}
}

func TestATracerThatShowsTwiceIsOneEffectOnlyInPlacesOrRecordsOfItsOwn(t *testing.T) {
	for text, want := range map[string]bool{
		`[{"n":"dzA","m":"dzA"},{"n":"dzB","m":"dzB"}]`:                                       true,
		`{"audit":[{"n":"dzA"},{"n":"dzB"}],"orders":[{"n":"dzA"},{"n":"dzB"}]}`:              true,
		`[{"sum":-5,"n":"dzA"},{"sum":5,"n":"dzA"},{"sum":-5,"n":"dzB"},{"sum":5,"n":"dzB"}]`: true,
		`[{"n":"dzA"},{"n":"dzA"},{"n":"dzB"},{"n":"dzB"}]`:                                   false,
		`[{"at":1,"n":"dzA"},{"at":2,"n":"dzA"},{"at":3,"n":"dzB"},{"at":4,"n":"dzB"}]`:       false,
		`[{"sku":"e","notes":["dzA","dzA","dzB","dzB"]}]`:                                     false,
		`{"x1":"dzA","x2":"dzA","x3":"dzB","x4":"dzB"}`:                                       false,
		"dzA\ndzA\ndzB\ndzB": false,
	} {
		tree, _ := dialect.ParseJSON([]byte(text))
		assert.Equal(t, want, inOwnPlaces(text, "dzA", "dzB") || ofSeveralKinds(tree, "dzA", "dzB"), text)
	}
}
