package canonical

import (
	"flag"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // unless the command line gives another
	m.Run()
}

func TestJSON(t *testing.T) {
	for given, want := range map[string]string{
		` { "b": [1.0, 1e2, -0.0], "a": "\u0041\/" } `: `{"a":"A/","b":[1,100,0]}`,
		`[9007199254740993, 0.0250, 12.5E-1, 1e400]`:   `[9007199254740993,0.025,1.25,1e400]`,
		`1e99999999999999999999`:                       `1e99999999999999999999`,
	} {
		got, err := JSON([]byte(given))
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
	for _, bad := range []string{``, `{`, `{} {}`, `{}]`, "\"\xff\""} {
		_, err := JSON([]byte(bad))
		assert.Error(t, err, bad)
	}
}

func TestNumbersAreSpeltAlikeExactlyWhenEqual(t *testing.T) {
	numbers := rapid.StringMatching(`-?(0|[12][01]{0,2})(\.[01]{1,3})?([eE][+-]?2?[0-3])?`)
	value := func(text string) *big.Rat {
		r, ok := new(big.Rat).SetString(text)
		require.True(t, ok, text)
		return r
	}
	rapid.Check(t, func(t *rapid.T) {
		given := numbers.Draw(t, "number")
		assert.Zero(t, value(given).Cmp(value(number(given))))
		assert.Equal(t, number(given), number(value(given).FloatString(40)))
	})
}

func TestHashSeesWherePartsEnd(t *testing.T) {
	assert.NotEqual(t, Hash("ab", "c"), Hash("a", "bc"))
}
