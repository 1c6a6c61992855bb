package gatewaytest

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

// Process is a gateway that runs as the built binary. Its Shell runs commands
// with the same configuration, which is toolgate.yaml in its folder.
type Process struct {
	*Gateway
	Shell  *Shell
	Server *Command
}

// StartProcess is [Start] for the built binary. InMemory does not apply.
func StartProcess(t testing.TB, options ...Options) *Process {
	t.Helper()
	p := prepare(t, options).process()
	db, err := store.Open(context.Background(), p.options.Database)
	must(t, err)
	p.Accounts = account.New(db)
	p.Books = ledger.NewBooks(db, p.Accounts)
	t.Cleanup(func() {
		p.Accounts.Close()
		_ = db.Close()
	})
	p.enrol()
	p.Restart()
	return p
}

// Node starts another process on the same database and simulators.
func (p *Process) Node() *Process {
	p.t.Helper()
	g := *p.Gateway
	node := g.process()
	node.Restart()
	return node
}

func (g *Gateway) process() *Process {
	g.t.Helper()
	p := &Process{Gateway: g, Shell: NewShell(g.t)}
	must(g.t, os.WriteFile(filepath.Join(p.Shell.Dir, "toolgate.yaml"), g.configuration(), 0o600))
	return p
}

// Restart kills the server if it runs, and starts it again on a new port. Only
// the Process's own client follows it there. A server that is left dead has its
// ledger unchecked, because its holds remain.
func (p *Process) Restart() {
	p.t.Helper()
	if p.Server != nil {
		p.Server.Kill()
	}
	server, client := p.Shell.Serve()
	p.Server, p.URL, p.Log = server, client.URL, server.Stderr
	p.t.Cleanup(func() {
		if !server.hasEnded() {
			p.CheckLedger()
		}
	})
}
