package outbox

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var transientFaults = []fault{
	dropRequest, afterSaving(dropRequest), halfReply(dropRequest), halfReply(blackhole), blackhole, delayed(poll, succeed),
	reply(500, ""), afterSaving(reply(502, "")), reply(429, "", "Retry-After", "1"), reply(200, "<html>"), reply(401, ""),
}

// intent is what the model knows of an accepted write.
type intent struct {
	id, name, user, entity string
	parent                 *intent
	rejected, undone       bool
}

// simulation drives two instances on one store with whatever rapid draws.
type simulation struct {
	*world
	boxes   [2]*Outbox
	user    string
	intents []*intent
}

func TestRandomHistoriesKeepEveryPromise(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		require.NoError(t, err)
		rapid.SyncTest(t, func(t *rapid.T) {
			s := &simulation{world: newWorld(t, dir), user: "ana"}
			defer s.close()
			s.cfg.Poll, s.cfg.Lease = 2*poll, 6*poll
			s.cfg.Refresh = func(_ context.Context, user string) (string, error) { return user + "-fresh", nil }
			s.boxes = [2]*Outbox{s.open(), s.open()}
			t.Repeat(s.actions())
			s.heal()
			s.judge(t)
		})
	})
}

func (s *simulation) actions() map[string]func(*rapid.T) {
	instance := func(t *rapid.T) **Outbox { return &s.boxes[rapid.IntRange(0, 1).Draw(t, "instance")] }
	write := func(t *rapid.T) { s.write(t, *instance(t)) }
	return map[string]func(*rapid.T){
		"write": write, "write again": write,
		"wait":     func(t *rapid.T) { pass(time.Duration(rapid.IntRange(0, 700).Draw(t, "ms")) * time.Millisecond) },
		"signal":   func(t *rapid.T) { (*instance(t)).SetOnline(rapid.Bool().Draw(t, "online")) },
		"relaunch": func(t *rapid.T) { o := instance(t); *o = s.relaunch(*o) },
		"switch":   func(t *rapid.T) { s.signIn(rapid.SampledFrom([]string{"ana", "ben"}).Draw(t, "user")) },
		"outage and clock": func(t *rapid.T) {
			down, days := rapid.Bool().Draw(t, "down"), rapid.IntRange(-9, 9).Draw(t, "days")
			s.with(func() { s.down, s.skew = down, time.Duration(days)*24*time.Hour })
		},
		"undo": func(t *rapid.T) {
			if in := s.pick(t); in != nil {
				err := (*instance(t)).Undo(context.Background(), in.id)
				if in.undone = err == nil; !in.undone {
					require.ErrorIs(t, err, ErrTooLate)
				}
			}
		},
	}
}

func (s *simulation) signIn(user string) {
	s.user, s.cfg.User, s.cfg.Token = user, user, user
	for _, o := range s.boxes {
		o.SignIn(user, user)
	}
}

// pick draws one of the current user's writes, or nil.
func (s *simulation) pick(t *rapid.T) *intent {
	own := slices.DeleteFunc(slices.Clone(s.intents), func(in *intent) bool { return in.user != s.user || in.undone })
	return rapid.SampledFrom(append([]*intent{nil}, own...)).Draw(t, "write")
}

func (s *simulation) write(t *rapid.T, o *Outbox) {
	in := &intent{
		name: fmt.Sprint("w", len(s.intents)), user: s.user, parent: s.pick(t),
		entity:   rapid.SampledFrom([]string{"s1", "s2", "s3"}).Draw(t, "entity"),
		rejected: rapid.IntRange(0, 9).Draw(t, "rejected") == 7,
	}
	if in.rejected {
		s.script(in.name, slices.Repeat([]fault{reject}, 100)...)
	} else {
		s.script(in.name, rapid.SliceOfN(rapid.SampledFrom(transientFaults), 0, 2).Draw(t, "faults")...)
	}
	write := named(in.name, in.entity)
	write.EntityVersion = new(int64(0))
	if in.parent != nil {
		write.After = []string{in.parent.id}
	}
	in.id = s.append(o, write).ID
	s.intents = append(s.intents, in)
}

// heal ends the trouble, and gives each user's queue time to drain.
func (s *simulation) heal() {
	s.with(func() {
		s.down = false
		for _, in := range s.intents {
			if !in.rejected {
				delete(s.scripts, in.name)
			}
		}
	})
	s.boxes[1].SetOnline(true)
	for _, user := range []string{"ana", "ben"} {
		s.signIn(user)
		pass(4 * time.Second)
	}
}

func (s *simulation) judge(t *rapid.T) {
	applied := s.applied()
	stuck, last := map[string]bool{}, map[string]int{}
	for _, in := range s.intents {
		lane, at := in.user+in.entity, slices.Index(applied, in.name)
		attempts := s.attempts(in.name)
		for _, attempt := range attempts {
			require.Equal(t, `"`+in.id+`"`, attempt.key)
			require.Equal(t, attempts[0].body, attempt.body)
			require.True(t, strings.HasPrefix(attempt.token, in.user), "%s travelled as %s", in.name, attempt.token)
		}
		if in.undone {
			require.Negative(t, at, "%s was undone", in.name)
			continue
		}
		s.signIn(in.user)
		state := s.get(s.boxes[0], Record{ID: in.id}).State()
		switch held := stuck[lane] || in.parent != nil && !slices.Contains(applied, in.parent.name); {
		case held:
			require.Empty(t, attempts, "%s should be held", in.name)
			require.NotEqual(t, Sent, state)
			stuck[lane] = true
		case in.rejected:
			require.Equal(t, NeedsAttention, state)
			stuck[lane] = true
		default:
			require.Equal(t, Sent, state, in.name)
			require.GreaterOrEqual(t, at, last[lane], "%s is lost or out of order", in.name)
			last[lane] = at
			if in.parent != nil {
				require.Greater(t, at, slices.Index(applied, in.parent.name))
			}
		}
	}
}
