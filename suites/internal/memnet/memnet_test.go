package memnet

import (
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type pair struct {
	server, client *Host
	listener       net.Listener
	near, far      *conn
}

func inBubble(t *testing.T, test func(*testing.T, pair)) {
	synctest.Test(t, func(t *testing.T) {
		var network Network
		p := pair{server: network.Program(), client: network.Program()}
		var err error
		p.listener, err = p.server.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		near, err := p.client.Dial(t.Context(), "tcp", p.listener.Addr().String())
		require.NoError(t, err)
		far, err := p.listener.Accept()
		require.NoError(t, err)
		p.near, p.far = near.(*conn), far.(*conn)
		test(t, p)
	})
}

func send(t *testing.T, c *conn, text string) {
	t.Helper()
	_, err := io.WriteString(c, text)
	require.NoError(t, err)
}

func assertReads(t *testing.T, c *conn, want string, ending error) {
	t.Helper()
	got, err := io.ReadAll(c)
	assert.Equal(t, want, string(got))
	assert.ErrorIs(t, err, ending)
}

func TestAReplyCrossesAHalfClosedConnection(t *testing.T) {
	inBubble(t, func(t *testing.T, p pair) {
		send(t, p.near, "question") // with nobody reading
		require.NoError(t, p.near.CloseWrite())
		assertReads(t, p.far, "question", nil)
		send(t, p.far, "answer")
		p.far.Close()
		assertReads(t, p.near, "answer", nil)
	})
}

func TestAResetFollowsTheBytesBeforeIt(t *testing.T) {
	inBubble(t, func(t *testing.T, p pair) {
		send(t, p.far, "H")
		require.NoError(t, p.far.SetLinger(0))
		p.far.Close()
		assertReads(t, p.near, "H", syscall.ECONNRESET)
	})
}

func TestClosingOverUnreadBytesIsAReset(t *testing.T) {
	inBubble(t, func(t *testing.T, p pair) {
		send(t, p.near, "unread")
		p.far.Close()
		assertReads(t, p.near, "", syscall.ECONNRESET)
	})
}

func TestTheSecondWriteLearnsThatThePeerHasGone(t *testing.T) {
	inBubble(t, func(t *testing.T, p pair) {
		p.far.Close()
		send(t, p.near, "lost")
		_, err := io.WriteString(p.near, "refused")
		assert.ErrorIs(t, err, syscall.EPIPE)
	})
}

func TestADeadlineEndsARead(t *testing.T) {
	inBubble(t, func(t *testing.T, p pair) {
		due := time.Now().Add(time.Hour)
		require.NoError(t, p.near.SetDeadline(due))
		assertReads(t, p.near, "", os.ErrDeadlineExceeded)
		assert.Equal(t, due, time.Now())
	})
}

func TestAKilledHostLosesItsSocketsAndGetsNoMore(t *testing.T) {
	inBubble(t, func(t *testing.T, p pair) {
		addr := p.listener.Addr().String()
		p.server.Kill()
		assertReads(t, p.near, "", nil)
		_, err := p.client.Dial(t.Context(), "tcp", addr)
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)

		_, err = p.client.Listen("tcp", addr)
		require.NoError(t, err, "the address is free again")
		_, err = p.server.Dial(t.Context(), "tcp", addr)
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	})
}

func TestAddressesMeanNothingToARealDialer(t *testing.T) {
	_, err := net.ResolveTCPAddr("tcp", new(Network).FreeAddress())
	assert.ErrorContains(t, err, "invalid port")
}
