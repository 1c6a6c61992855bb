package durability

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/store"
)

// private is in every prompt, query, result and error message of the test below.
const private = "zqprivatezq"

// notHTTP answers with a line that is no status line.
func notHTTP(w http.ResponseWriter, _ *http.Request) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		fmt.Fprintf(conn, "%s\r\n\r\n", private)
		conn.Close()
	}
}

func failingTurns() []modelsim.Step {
	quote := "Could not use " + private + " with the key " + gt.ProviderKey
	const json, events = "application/json", "text/event-stream"
	steps := []modelsim.Step{
		modelsim.Answers(modelsim.Text(private), modelsim.Cut()),
		modelsim.Answers(modelsim.Text(private), modelsim.Close()),
		modelsim.Answers(modelsim.Text(private), modelsim.Error(http.StatusInternalServerError, quote)),
		modelsim.Raw(http.StatusOK, json, quote),
		modelsim.Raw(http.StatusOK, events, "data: "+quote+"\n\n"),
		modelsim.Raw(http.StatusBadGateway, "text/plain", quote),
		// As another gateway in front of the provider would put it.
		modelsim.Raw(http.StatusBadGateway, json, `{"error":{"code":"gateway_error","message":"`+quote+`"}}`),
		modelsim.Raw(http.StatusFound, json, quote).WithHeader("Location", "/"+private),
	}
	for _, status := range []int{400, 401, 403, 429, 500} {
		steps = append(steps, modelsim.Fails(status, quote))
	}
	return steps
}

// sendPrivateThings takes private text down every path that a request can go.
func sendPrivateThings(t *testing.T, p *gt.Process) {
	ask := func(i int) gt.Request {
		r := mixed(i)
		r.System, r.User, r.Functions, r.Header = private, private, []string{private}, []string{"x-session-id: " + private, "User-Agent: " + private}
		return r
	}
	for n, step := range failingTurns() {
		for i := range 6 {
			p.Script(step)
			if r := p.Send(ask(i * 11)); strings.Contains(r.Body, gt.ProviderKey) {
				t.Errorf("failure %d gave the client the provider's key: %.300s", n, r.Body)
			}
		}
	}
	query := modelsim.Calls("tako_search", `{"query":"`+private+`"}`)
	quote := private + " " + gt.VendorKey
	for _, reply := range []vendorsim.Reply{{}, {Status: 500, Body: quote}, {Status: 401, Body: quote}, {Status: 200, Body: quote}, {Drop: true}} {
		p.Script(query, modelsim.Says(private))
		p.Tako.Script(reply)
		p.Ask(ask(1))
	}
	p.Script(modelsim.Calls("tako_search", `{"`+private+`":`), modelsim.Says(private))
	p.Ask(ask(1))

	p.Script(modelsim.Answers(modelsim.Text(private+" "), modelsim.Hang()))
	stream := p.Open(ask(18))
	stream.Until(private)
	stream.Close()

	for _, r := range []gt.Request{
		{Model: "garbled"},
		{Model: private},
		{ServerTools: []string{"tako:" + private}},
		{ServerTools: []string{`{"type":"tako:search","parameters":{"` + private + `":1}}`}},
		{Header: []string{"x-tm-tools: " + private}},
		{Header: []string{"x-tm-stream: " + private}},
		{Header: []string{"Authorization: Bearer " + private}},
		{Surface: gt.Responses, Fields: `{"previous_response_id":"` + private + `"}`},
	} {
		p.Send(r).Failure()
	}
	p.Post("/v1/messages", `{"`+private+`": `+private)
	p.Post("/admin/v1/orgs", private)
	p.WithKey(adminToken).Do(http.MethodDelete, "/admin/v1/keys/"+private, "")
	for _, path := range []string{"/", "/v1/", "/v1/models/", "/v1/generation?id=", "/v1/usage?from=", "/login?token=", "/metrics?"} {
		p.Get(path + private)
	}
}

func TestNothingPrivateIsLoggedBilledCountedOrTraced(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database, Upstreams: map[string]http.Handler{"garbled": http.HandlerFunc(notHTTP)}, Config: withAdmin + `
log_level: debug
providers: {garbled: {protocols: [chat], base_url: "${UPSTREAM}/garbled/v1"}}
models: {garbled: {routes: [garbled/m], price: {input: 1, output: 1}}}`})
		c := collectSpans(t, p)
		sendPrivateThings(t, p)
		last := p.Send(gt.Request{}).OK().Header.Get("X-Request-Id")
		gt.Eventually(t, "the last log line and span", func() bool {
			return strings.Contains(p.Log.String(), last) && strings.Contains(c.received.String(), last)
		})

		for place, text := range map[string]string{
			"the process log": p.Log.String(),
			"the metrics":     p.WithKey(adminToken).Get("/metrics").OK().Body,
			"the traces":      c.received.String(),
			"the ledger":      mainDatabase(t, database),
		} {
			if !strings.Contains(text, "tako:search") {
				t.Errorf("%s has no record of the searches", place)
			}
			for _, secret := range []string{private, p.Key[12:], gt.ProviderKey, gt.VendorKey, adminToken} {
				if at := strings.Index(text, secret); at >= 0 {
					t.Errorf("%s holds %s: %q", place, secret, text[max(at-200, 0):at+len(secret)])
				}
			}
		}
		verify(t, p)
	})
}

// mainDatabase gives all that is stored outside the request log.
func mainDatabase(t *testing.T, database string) string {
	t.Helper()
	if !store.IsPostgres(database) {
		file, err := os.ReadFile(database)
		must(t, err)
		journal, err := os.ReadFile(database + "-wal")
		must(t, err)
		return string(file) + string(journal)
	}
	db, err := store.Open(t.Context(), database)
	must(t, err)
	defer db.Close()
	tables, err := store.All(t.Context(), db.Reader, store.Column[string],
		`SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename NOT LIKE 'log%'`)
	must(t, err)
	var text strings.Builder
	must(t, db.Snapshot(t.Context(), func(r store.Reader) error {
		must(t, r.Row(t.Context(), `SELECT set_config('bytea_output', 'escape', true)`).Scan(new(string)))
		for _, table := range tables {
			rows, err := store.All(t.Context(), r, store.Column[string], `SELECT CAST(t AS TEXT) FROM `+table+` t`)
			must(t, err)
			text.WriteString(strings.Join(rows, "\n"))
		}
		return nil
	}))
	return text.String()
}

func TestDataFilesAreTheirOwnersAlone(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	folder := filepath.Join(t.TempDir(), "data")
	p := gt.StartProcess(t, gt.Options{Database: filepath.Join(folder, "toolgate.db")})
	p.Ask(search)
	p.Shell.MustRun("backup", filepath.Join(folder, "backups", "copy.db"))
	check := func() {
		var seen string
		must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, _ error) error {
			if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
			seen += entry.Name() + " "
			return nil
		}))
		if !regexp.MustCompile(`copy\.db .*db-wal .*\.node-.*\.requests `).MatchString(seen) {
			t.Errorf("some files were not there to check: %s", seen)
		}
	}
	check()

	// As after a restore by cp.
	for _, name := range []string{"toolgate.db", "toolgate.db-wal", "toolgate.db.requests"} {
		must(t, os.Chmod(filepath.Join(folder, name), 0o644))
	}
	p.Restart()
	check()
}
