package testenv

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Cluster is a PostgreSQL server that is removed when its test ends. It listens
// only on a socket in its own folder, so a restart cannot lose its address.
type Cluster struct {
	bin, dir  string
	owner     *syscall.Credential // nil unless the tests run as root, which PostgreSQL refuses
	databases atomic.Int64
	stop      func(syscall.Signal)
}

// StartPostgres starts a cluster, with PostgreSQL's own durability settings.
func StartPostgres(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{bin: postgresBin(t), stop: func(syscall.Signal) {}}
	// Not t.TempDir, which is closed to other users and too long for a socket.
	var err error
	c.dir, err = os.MkdirTemp("", "deadzone-pg-")
	require.NoError(t, err)
	t.Cleanup(func() {
		c.stop(syscall.SIGQUIT)
		require.NoError(t, os.RemoveAll(c.dir))
	})
	if os.Geteuid() == 0 {
		c.owner = nobody(t)
		require.NoError(t, os.Chown(c.dir, int(c.owner.Uid), int(c.owner.Gid)))
	}
	output, err := c.command(filepath.Join(c.bin, "initdb"), "--pgdata=data", "--username=deadzone",
		"--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync").CombinedOutput()
	require.NoError(t, err, "initdb: %s", output)
	c.start(t)
	return c
}

// Database makes an empty database and returns its DSN. Parallel tests may call it.
func (c *Cluster) Database(t testing.TB) (dsn string) {
	t.Helper()
	name := fmt.Sprint("test", c.databases.Add(1))
	conn, err := pgx.Connect(t.Context(), c.dsn("postgres"))
	require.NoError(t, err)
	defer conn.Close(context.Background())
	_, err = conn.Exec(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	return c.dsn(name)
}

// Restart shuts the cluster down cleanly, cutting off its sessions, and returns
// once it is ready again.
func (c *Cluster) Restart(t testing.TB) {
	t.Helper()
	c.stop(syscall.SIGINT)
	c.start(t)
}

// Crash is Restart with no clean shutdown, so the cluster recovers from its log.
func (c *Cluster) Crash(t testing.TB) {
	t.Helper()
	c.stop(syscall.SIGQUIT)
	c.start(t)
}

func (c *Cluster) dsn(database string) string {
	return "postgres://deadzone@/" + database + "?port=5432&sslmode=disable&host=" + url.QueryEscape(c.dir)
}

// tethered runs its arguments, and ends them if descriptor 3 closes with no line
// sent. So a test binary that is killed leaves no cluster behind.
const tethered = `(read -r _ <&3 || kill -QUIT $$) >/dev/null 2>&1 & exec "$@"`

func (c *Cluster) start(t testing.TB) {
	t.Helper()
	theirs, tether, err := os.Pipe()
	require.NoError(t, err)
	defer theirs.Close()
	cmd := c.command("/bin/sh", "-c", tethered, "sh", filepath.Join(c.bin, "postgres"), "-D", "data", "-k", c.dir, "-p", "5432",
		"-c", "listen_addresses=", "-c", "max_connections=1200")
	cmd.ExtraFiles = []*os.File{theirs}
	log, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	ready, ended := make(chan struct{}), make(chan struct{})
	var startup strings.Builder
	go func() {
		defer close(ended)
		lines := bufio.NewReader(log)
		for line, err := "", error(nil); err == nil; line, err = lines.ReadString('\n') {
			startup.WriteString(line)
			if strings.Contains(line, "ready to accept connections") {
				close(ready)
				break
			}
		}
		_, _ = lines.WriteTo(io.Discard)
		_ = cmd.Wait()
		fmt.Fprintln(tether)
		tether.Close()
	}()
	c.stop = func(signal syscall.Signal) {
		_ = cmd.Process.Signal(signal) // it may have ended already
		<-ended
	}
	select {
	case <-ready:
	case <-ended:
		t.Fatalf("PostgreSQL ended before it was ready:\n%s", &startup)
	case <-time.After(2 * time.Minute):
		t.Fatal("PostgreSQL was not ready in two minutes")
	}
}

func (c *Cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = c.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.owner}
	return cmd
}

// postgresBin finds the server's programs, which Debian keeps off PATH.
func postgresBin(t testing.TB) string {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		Missing(t, "PostgreSQL (Debian's postgresql, or initdb on PATH)")
	}
	return filepath.Dir(initdb)
}

func nobody(t testing.TB) *syscall.Credential {
	t.Helper()
	account, err := user.Lookup("nobody")
	require.NoError(t, err)
	var credential syscall.Credential
	_, err = fmt.Sscan(account.Uid+" "+account.Gid, &credential.Uid, &credential.Gid)
	require.NoError(t, err)
	return &credential
}

// EachStore runs test once on SQLite and once on PostgreSQL. Each call of
// newDatabase gives the path or DSN of an empty database.
func EachStore(t *testing.T, test func(t *testing.T, newDatabase func(testing.TB) string)) {
	t.Run("sqlite", func(t *testing.T) {
		test(t, func(t testing.TB) string { return filepath.Join(t.TempDir(), "test.db") })
	})
	t.Run("postgres", func(t *testing.T) { test(t, StartPostgres(t).Database) })
}
