package durability

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

func awaitReadiness(t *testing.T, c gt.Client, status int) {
	t.Helper()
	gt.Eventually(t, "/readyz to say "+http.StatusText(status), func() bool { return c.Get("/readyz").Status == status })
}

// checkOutage takes the database away from a busy gateway, and gives it back.
func checkOutage(t *testing.T, p *gt.Process, begin, end func()) {
	t.Helper()
	p.Model.Handle(searchOnce)
	open := p.NewOrg(gt.Org{Name: "open", Credit: gt.NotPrepaid})
	tr := startTraffic(t, p.Client)
	tr.await(t, 40)

	begin()
	awaitReadiness(t, p.Client, http.StatusServiceUnavailable)
	tr.stop()
	p.Get("/healthz").OK()
	served := len(p.Model.Requests())
	for _, request := range []gt.Request{mixed(0), mixed(13)} {
		for _, r := range together(t, 4, request, p.Client, open) {
			wantStatus(t, r, http.StatusServiceUnavailable, "gateway_error", "database is unavailable")
			if r.Header.Get("Retry-After") == "" || r.Header.Get("X-Should-Retry") == "false" {
				t.Errorf("the refusal does not invite a retry: %v", r.Header)
			}
		}
	}
	p.Turns(served)

	end()
	awaitReadiness(t, p.Client, http.StatusOK)
	checkBilled(t, p.Gateway, append(tr.responses, p.Send(search).OK()))
	checkNothingUnbilled(t, p.Gateway)
	verify(t, p)
}

// lockSQLite keeps the database's write lock until the function that it returns is called.
func lockSQLite(t *testing.T, database string) (unlock func()) {
	pipe := storetest.Open(t, database).Pipe()
	pipe.Begin(false)
	pipe.Exec(`DELETE FROM nodes WHERE id = 0`)
	must(t, pipe.Flush())
	return pipe.Close
}

func TestADatabaseThatAnotherProcessKeepsLocked(t *testing.T) {
	t.Parallel()
	database := storetest.SQLite(t)
	p := gt.StartProcess(t, gt.Options{Database: database, Org: rich, Config: highRate})
	var unlock func()
	checkOutage(t, p, func() { unlock = lockSQLite(t, database) }, func() { unlock() })
}

// link carries connections to PostgreSQL. While it is cut, statements still
// arrive and their replies do not, so the gateway cannot tell what was committed.
type link struct {
	cut atomic.Bool
}

// startLink returns the URL of the same database by way of a new link.
func startLink(t *testing.T, database string) (*link, string) {
	address, err := url.Parse(database)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	l, server := &link{}, net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "5432"))
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go l.carry(client, server)
		}
	}()
	address.Host = listener.Addr().String()
	return l, address.String()
}

func (l *link) carry(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	for reply := make([]byte, 32<<10); err == nil; {
		var n int
		n, err = server.Read(reply)
		for l.cut.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		_, _ = client.Write(reply[:n])
	}
}

func TestPostgresStopsReplying(t *testing.T) {
	t.Parallel()
	l, database := startLink(t, storetest.Postgres(t))
	defer l.cut.Store(false)
	p := gt.StartProcess(t, gt.Options{Database: database, Org: rich, Config: highRate})
	checkOutage(t, p, func() { l.cut.Store(true) }, func() { l.cut.Store(false) })
}

func TestAnAnswerThatCannotBeRecordedIsWithheld(t *testing.T) {
	t.Parallel()
	database := storetest.SQLite(t)
	gw := gt.Start(t, gt.Options{Database: database})
	finish := make(chan struct{})
	gw.Model.Handle(func(*modelsim.Request) modelsim.Step {
		return modelsim.Answers(modelsim.Text("Prices "), modelsim.Gate(finish), modelsim.Text("rose.")).Using(turnUsage)
	})
	const kinds = 54
	responses := make(chan *gt.Response, kinds)
	for i := range kinds {
		go func() {
			r, _ := gw.Try(t.Context(), mixed(i))
			responses <- r
		}()
	}
	gw.Turn(kinds - 1)
	unlock := lockSQLite(t, database)
	close(finish)

	for range kinds {
		r := <-responses
		if failure := r.Failure(); !strings.Contains(failure.Message, "database") {
			t.Errorf("the failure does not name the database: %+v", failure)
		}
		if !r.Streamed() && (strings.Contains(r.Body, "Prices") || r.Header.Get("X-Should-Retry") != "false") {
			t.Errorf("the refusal gives the answer, or invites a retry that would pay again: %v %s", r.Header, r.Body)
		}
	}
	unlock()
	checkNothingUnbilled(t, gw)
}

func TestTokensThatComeWithAStreamsEndDoNotWaitForTheDatabase(t *testing.T) {
	t.Parallel()
	database := storetest.SQLite(t)
	gw := gt.Start(t, gt.Options{Database: database, Org: gt.Org{Credit: gt.NotPrepaid}})
	const chunk = `data: {"id":"1","object":"chat.completion.chunk","created":1,"model":"m",`
	gw.Model.Handle(func(*modelsim.Request) modelsim.Step {
		return modelsim.Raw(http.StatusOK, "text/event-stream",
			chunk+`"choices":[{"index":0,"delta":{"role":"assistant","content":"Prices rose."}}]}`+"\n\n"+
				chunk+`"choices":[{"index":0,"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":3,"total_tokens":12}}`+"\n\ndata: [DONE]\n\n")
	})
	for _, surface := range gt.Protocols {
		unlock := lockSQLite(t, database)
		stream := gw.Open(gt.Request{Surface: surface, Model: "chat-model", Stream: true})
		stream.Until("Prices rose.")
		unlock()
		if answer := stream.Rest().Fold(); answer.Error != nil {
			t.Errorf("on %s the stream ended with %+v", surface, *answer.Error)
		}
	}
}
