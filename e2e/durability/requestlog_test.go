package durability

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/requestlog"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

// transcript reads what is stored of a request, as another node would.
func transcript(t *testing.T, gw *gt.Gateway, database string, r *gt.Response) *requestlog.Transcript {
	t.Helper()
	db, err := store.Open(t.Context(), database)
	must(t, err)
	defer db.Close()
	log, err := requestlog.Open(t.Context(), db, gw.Accounts, requestlog.Options{})
	must(t, err)
	defer log.Close()
	id, err := ledger.ParseID(r.Header.Get("X-Request-Id"))
	must(t, err)
	kept, err := log.Read(t.Context(), gw.Org.ID, id)
	must(t, err)
	return kept
}

// storedBlocks counts all that a node's request log holds, whoever it belongs to.
func storedBlocks(t *testing.T, gw *gt.Gateway) (blocks, size int64) {
	t.Helper()
	gw.App.RequestLog.Flush(t.Context())
	db, err := gw.App.DB.OpenLog(t.Context())
	must(t, err)
	defer db.Close()
	must(t, db.Row(t.Context(), `SELECT count(*), CAST(coalesce(sum(length(body)), 0) AS BIGINT) FROM log_blocks`).Scan(&blocks, &size))
	return blocks, size
}

// filesHolding names the files beside a SQLite database that contain text.
func filesHolding(t *testing.T, database, text string) (names []string) {
	t.Helper()
	paths, err := filepath.Glob(database + "*")
	must(t, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(t, err)
		if bytes.Contains(content, []byte(text)) {
			names = append(names, filepath.Base(path))
		}
	}
	return names
}

func TestOptingOutDeletesWhatIsStored(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database})
		secret, finish := rand.Text(), make(chan struct{}) // random text stays legible when compressed
		p.Script(searches, says, modelsim.Answers(modelsim.Text("Prices "), modelsim.Gate(finish)), says, says)
		before := p.Send(gt.Request{User: secret, ServerTools: search.ServerTools}).OK()
		gt.Eventually(t, "the request to be logged", func() bool { return len(transcript(t, p.Gateway, database, before).Answer) > 0 })
		if turns := transcript(t, p.Gateway, database, before).Turns; len(turns) != 2 || !bytes.Contains(turns[1].Request, []byte(secret)) {
			t.Fatalf("the log has %d turns, want 2 with the prompt", len(turns))
		}

		during := p.Open(gt.Request{User: secret, Stream: true})
		p.Shell.MustRun("org", "set", "acme", "--no-request-log")
		close(finish)
		hidden := []*gt.Response{before, during.Rest(), p.Send(gt.Request{User: secret}).OK()}

		// The log writes in order, so once a later request is there the others never will be.
		other := *p.Gateway
		other.Client = p.NewOrg(gt.Org{Name: "other"})
		var err error
		other.Org, err = p.Accounts.Org(t.Context(), "other")
		must(t, err)
		later := other.Send(gt.Request{}).OK()
		gt.Eventually(t, "another organization's request", func() bool { return len(transcript(t, &other, database, later).Turns) > 0 })

		for i, r := range hidden {
			if kept := transcript(t, p.Gateway, database, r); len(kept.Turns)+len(kept.Answer) > 0 {
				t.Errorf("request %d is still in the log", i)
			}
		}
		if !store.IsPostgres(database) {
			if names := filesHolding(t, database, secret); names != nil {
				t.Errorf("the prompt can still be read in %v", names)
			}
		}
	})
}

func TestWhatNeverEntersTheRequestLog(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		gw := gt.Start(t, gt.Options{Database: database, Config: `
models:
  own: {routes: [chat/finetune], price: {input: 1, output: 5}, dedicated_to: acme}
  tm/own: {composite: [own, chat-model]}`})
		gw.Model.Handle(searchOnce)
		private := gw.NewOrg(gt.Org{Name: "private", NoRequestLog: true})
		for i := range 18 {
			private.Ask(mixed(i))
			dedicated := mixed(i)
			dedicated.Model, dedicated.ServerTools = []string{"own", "tm/own"}[i%2], nil
			gw.Ask(dedicated)
		}
		gw.Script(modelsim.Fails(http.StatusBadRequest, "No."))
		gw.Send(gt.Request{Model: "own"}).Failure()
		if blocks, _ := storedBlocks(t, gw); blocks != 0 {
			t.Errorf("the log has %d blocks, want none", blocks)
		}

		gw.Ask(gt.Request{})
		if blocks, _ := storedBlocks(t, gw); blocks == 0 {
			t.Error("an ordinary request was not logged")
		}
	})
}

func TestTheRequestLogKeepsWithinItsSize(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		gw := gt.Start(t, gt.Options{Database: database, Config: "request_log: {max_mb: 1}"})
		gw.Model.Handle(searchOnce)
		var responses []*gt.Response
		for range 12 {
			var noise strings.Builder
			for noise.Len() < 200_000 {
				noise.WriteString(rand.Text() + " ")
			}
			responses = append(responses, gw.Send(gt.Request{User: noise.String()}).OK())
			gw.App.RequestLog.Flush(t.Context())
		}
		_, size := storedBlocks(t, gw)
		oldest, newest := transcript(t, gw, database, responses[0]), transcript(t, gw, database, responses[11])
		if size > 1<<20 || len(oldest.Turns) != 0 || len(newest.Turns) != 1 {
			t.Errorf("the log has %d bytes, %d turns of the oldest request and %d of the newest", size, len(oldest.Turns), len(newest.Turns))
		}
	})
}

func TestTheRequestLogForgetsOnTime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		gw := gt.Start(t, gt.Options{InMemory: true, Database: storetest.SQLite(t), Config: "request_log: {keep_days: 1}"})
		gw.Ask(gt.Request{})
		storedBlocks(t, gw)
		// The ledger's beat, once a second, would make a day take long even on this clock.
		must(t, gw.App.Ledger.Close(t.Context()))

		time.Sleep(24*time.Hour - time.Minute)
		if blocks, _ := storedBlocks(t, gw); blocks == 0 {
			t.Error("the turn went before its day was over")
		}
		time.Sleep(3 * time.Minute)
		if blocks, _ := storedBlocks(t, gw); blocks != 0 {
			t.Error("the turn outlived its day")
		}
	})
}
