package adapter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/suites/adapter"
)

func TestAReplyIsReadOnlyForItsOperationsFields(t *testing.T) {
	for op, c := range map[string]struct {
		text string
		want adapter.Reply
	}{
		adapter.OpStart:  {`{"re":1,"error":null,"name":"acme","can":["auth"],"pending":0}`, adapter.Reply{Re: 1, Name: "acme", Can: []string{"auth"}}},
		adapter.OpWrite:  {`{"re":2,"error":"full","pending":3,"name":{}}`, adapter.Reply{Re: 2, Error: "full"}},
		adapter.OpStatus: {`{"re":3,"pending":["a"],"attention":null,"can":true}`, adapter.Reply{Re: 3, Status: adapter.Status{Pending: []string{"a"}}}},
	} {
		reply, err := adapter.ParseReply(op, []byte(c.text))
		require.NoError(t, err, op)
		assert.Equal(t, c.want, reply, op)
	}
	_, err := adapter.ParseReply(adapter.OpStatus, []byte(`{"re":3,"pending":3}`))
	assert.ErrorContains(t, err, "a JSON number where []string is expected")
}
