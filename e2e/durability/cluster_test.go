//go:build unix

package durability

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/prereq"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

const databasePassword = "password-of-the-database"

// cluster is a PostgreSQL server of the test's own, on loopback.
type cluster struct {
	t        *testing.T
	bin, dir string
	port     int
	owner    *syscall.Credential // PostgreSQL refuses to run as root
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{t: t, bin: os.Getenv("TOOLGATE_TEST_POSTGRES_BIN")}
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		c.bin = cmp.Or(c.bin, filepath.Dir(debian[len(debian)-1]))
	}
	if c.bin == "" {
		prereq.Missing(t, "set TOOLGATE_TEST_POSTGRES_BIN to the folder of initdb and pg_ctl to run this test")
	}

	var err error
	c.dir, err = os.MkdirTemp("", "toolgate-cluster") // another user cannot enter t.TempDir
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(c.dir) })
	if os.Getuid() == 0 {
		nobody, err := user.Lookup("nobody")
		must(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		c.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		must(t, os.Chown(c.dir, uid, gid))
	}
	must(t, c.run("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C"))

	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c.port = free.Addr().(*net.TCPAddr).Port
	must(t, free.Close())
	t.Cleanup(func() { _ = c.run("pg_ctl", "stop", "--mode=immediate") })
	c.start()
	return c
}

func (c *cluster) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(c.bin, program), args...)
	cmd.Dir, cmd.Env = c.dir, []string{"PGDATA=" + filepath.Join(c.dir, "data"), "PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.owner}
	if out, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, out, log)
	}
	return nil
}

// start turns fsync off, since the server is crashed here and never its machine.
// The gateway must not rely on the server's default for synchronous_commit.
func (c *cluster) start() {
	c.t.Helper()
	options := fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c synchronous_commit=off", c.port)
	must(c.t, c.run("pg_ctl", "start", "--log=log", "--options="+options))
}

// stop takes "fast", or "immediate" for a crash.
func (c *cluster) stop(mode string) {
	c.t.Helper()
	must(c.t, c.run("pg_ctl", "stop", "--mode="+mode))
}

func (c *cluster) options() gt.Options {
	url := fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/postgres?sslmode=disable", databasePassword, c.port)
	return gt.Options{Database: url, Org: rich, Config: highRate}
}

func TestPostgresIsDown(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	p := gt.StartProcess(t, c.options())
	checkOutage(t, p, func() { c.stop("fast") }, c.start)
	if log := p.Log.String(); !strings.Contains(log, "the ledger cannot write") || strings.Contains(log, databasePassword) {
		t.Error("the log must report the outage, without the database's password")
	}
}

func TestADumpWithoutTheRequestLogServes(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	options := c.options()
	p := gt.StartProcess(t, options)
	p.Model.Handle(searchOnce)
	answer := p.Send(search).OK()
	gt.Eventually(t, "the request to be logged", func() bool { return len(transcript(t, p.Gateway, options.Database, answer).Answer) > 0 })
	must(t, c.run("pg_dump", "--format=custom", "--file=toolgate.dump",
		"--exclude-table-data=log_blocks", "--exclude-table-data=log_requests", options.Database))
	must(t, c.run("createdb", "--maintenance-db="+options.Database, "restored"))
	options.Database, options.Org = strings.Replace(options.Database, "/postgres?", "/restored?", 1), gt.Org{Name: "new"}
	must(t, c.run("pg_restore", "--dbname="+options.Database, "toolgate.dump"))

	restored := gt.StartProcess(t, options)
	restored.Org = p.Org
	checkBilled(t, restored.Gateway, []*gt.Response{answer})
	if len(transcript(t, restored.Gateway, options.Database, answer).Turns) > 0 {
		t.Error("the dump had the request's turns")
	}
	db := storetest.Open(t, options.Database)
	gt.Eventually(t, "the empty log to count as empty", func() bool {
		var size int64
		return db.Row(t.Context(), `SELECT total FROM log_size`).Scan(&size) == nil && size == 0
	})
	restored.WithKey(p.Key).Ask(search)
	verify(t, restored)
}

func TestPostgresRestartsUnderTwoBusyNodes(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	p := gt.StartProcess(t, c.options())
	p.Model.Handle(searchOnce)
	node := p.Node()
	tr := startTraffic(t, p.Client, node.Client)
	for i := range sized(8, 2) {
		tr.await(t, 60)
		c.stop([]string{"immediate", "fast"}[i%2])
		c.start()
		awaitReadiness(t, p.Client, http.StatusOK)
		awaitReadiness(t, node.Client, http.StatusOK)
	}
	tr.await(t, 60)
	tr.stop()
	if checkBilled(t, p.Gateway, tr.responses) == 0 {
		t.Error("no request noticed a restart")
	}
	checkNothingUnbilled(t, p.Gateway)
	verify(t, p)
}
