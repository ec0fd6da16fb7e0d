package adapter_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/suites/adapter"
)

// says is a client that gives one reply to everything.
type says adapter.Reply

func (s says) Handle(context.Context, adapter.Request) (adapter.Reply, error) {
	if s.Error != "" {
		return adapter.Reply{}, errors.New(s.Error)
	}
	return adapter.Reply(s), nil
}

func (says) Close() error { return nil }

// Only JSON is taken for a reply, and one that Serve sends on is one line that says the same.
func FuzzParseReply(f *testing.F) {
	f.Add(`{"re":1,"name":"acme\n2.1","can":["auth"]}`)
	f.Add(`{"re":2,"error":"full","pending":3}`)
	f.Add(`{"re":3,"pending":["a"],"attention":null,"near_cap":true,"conflicts":[{"write":"a","field":"n","mine":{"a": 1},"theirs":2}]}`)
	f.Fuzz(func(t *testing.T, line string) {
		for _, op := range []string{adapter.OpStart, adapter.OpWrite, adapter.OpStatus} {
			reply, err := adapter.ParseReply(op, []byte(line))
			if err != nil {
				require.Less(t, len(err.Error()), 1200, "an error quotes only the start of a line")
				continue
			}
			require.True(t, json.Valid([]byte(line)))
			req := adapter.Request{Seq: reply.Re, Op: op}
			request, err := json.Marshal(req)
			require.NoError(t, err)
			var sent strings.Builder
			require.NoError(t, adapter.Serve(t.Context(), bytes.NewReader(request), &sent, says(reply)))
			require.Equal(t, 1, strings.Count(sent.String(), "\n"))
			again, err := adapter.ParseReply(op, []byte(sent.String()))
			require.NoError(t, err)
			got, err := json.Marshal(adapter.Answer(t.Context(), says(again), req))
			require.NoError(t, err)
			require.Equal(t, sent.String(), string(got)+"\n")
			require.Equal(t, []any{reply.Re, reply.Error}, []any{again.Re, again.Error})
		}
	})
}
