package durability

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

// shellOn returns a shell whose configuration names only a database.
func shellOn(t *testing.T, database string) *gt.Shell {
	sh := gt.NewShell(t)
	must(t, os.WriteFile(filepath.Join(sh.Dir, "toolgate.yaml"), fmt.Appendf(nil, "database: %q\n", database), 0o600))
	return sh
}

func TestNodesStartTogetherOnAnEmptyDatabase(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		sh := shellOn(t, database)
		var nodes []*gt.Command
		for range 5 {
			nodes = append(nodes, sh.Begin("serve", "--listen", "127.0.0.1:0"))
		}
		sh.MustRun("org", "create", "acme", "--credit", "1")
		key := sh.MustRun("key", "create", "--org", "acme")
		_, client := sh.Serve()
		for _, node := range nodes {
			gt.Eventually(t, "a node to serve", func() bool { return publicAddress.MatchString(node.Stderr.String()) })
			client.URL = publicAddress.FindStringSubmatch(node.Stderr.String())[1]
			client.Get("/readyz").OK()
			if balance := client.WithKey(key).Usage().Get("balance_usd").Num; balance != 1 {
				t.Errorf("a node sees a balance of $%v, want $1", balance)
			}
		}
		sh.MustRun("ledger", "verify")
	})
}

func TestADatabaseFromANewerVersionIsRefused(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		_, err := storetest.Open(t, database).Exec(t.Context(), `INSERT INTO schema_migrations VALUES ('main', 9999)`)
		must(t, err)
		sh := shellOn(t, database)
		for _, args := range [][]string{{"serve", "--listen", "127.0.0.1:0"}, {"org", "create", "acme"}, {"ledger", "verify"}} {
			if _, stderr, code := sh.Run(args...); code != 1 || !strings.Contains(stderr, "newer toolgate") {
				t.Errorf("%s exited with %d: %s", args[0], code, stderr)
			}
		}
	})
}

func TestVerifyFindsAWrongTotal(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database})
		p.Ask(search)
		db := storetest.Open(t, database)
		for _, change := range []string{`UPDATE accounts SET balance = balance + ?`, `UPDATE monthly_spend SET cost = cost + ?`} {
			_, err := db.Exec(t.Context(), change, 1)
			must(t, err)
			if stdout, _, code := p.Shell.Run("ledger", "verify"); code != 1 || !strings.Contains(stdout, "acme") {
				t.Errorf("after %s, verify exited with %d: %s", change, code, stdout)
			}
			_, err = db.Exec(t.Context(), change, -1)
			must(t, err)
		}
		verify(t, p)
	})
}

// A slow machine can only make this test's requests later, which cannot fail it.
func TestACommandIsSeenWithinTwoSeconds(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database, Org: gt.Org{Credit: gt.NotPrepaid}})
		p.Model.Handle(searchOnce)
		for _, step := range []struct {
			command string
			status  int
		}{
			{"org set acme --monthly-cap 0.001", http.StatusTooManyRequests},
			{"org set acme --monthly-cap none", http.StatusOK},
			{"org credit acme 0.000001", http.StatusTooManyRequests},
			{"org credit acme 50", http.StatusOK},
			{"key revoke " + p.Key, http.StatusUnauthorized},
		} {
			p.Send(gt.Request{}) // so that the key is cached
			p.Shell.MustRun(strings.Fields(step.command)...)
			for limit := time.Now().Add(2 * time.Second); ; time.Sleep(20 * time.Millisecond) {
				late := time.Now().After(limit)
				if status := p.Send(gt.Request{}).Status; status == step.status {
					break
				} else if late {
					t.Fatalf("2 s after %s, the status is %d, want %d", step.command, status, step.status)
				}
			}
		}
		p.WithKey(p.Shell.MustRun("key", "create", "--org", "acme")).Ask(gt.Request{})
		verify(t, p)
	})
}

func TestABillingSystemDrivesTheAdminAPI(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		gw := gt.Start(t, gt.Options{Database: database, Config: withAdmin})
		gw.Model.Handle(searchOnce)
		for _, outsider := range []gt.Client{gw.Client, gw.WithKey(""), gw.WithKey(adminToken + "x")} {
			wantStatus(t, outsider.Post("/admin/v1/orgs", `{"name":"shop"}`), http.StatusUnauthorized)
		}
		operators := []gt.Client{gw.WithKey(adminToken), gw.Node().WithKey(adminToken)}
		operator := operators[0]
		wantStatus(t, operator.Send(gt.Request{}), http.StatusUnauthorized)
		wantStatus(t, operator.Post("/admin/v1/orgs", `{"name":"shop","credit_usd":0}`), http.StatusCreated)
		key := operator.Post("/admin/v1/orgs/shop/keys", `{}`)
		shop := gw.WithKey(key.Get("key").Str)
		wantStatus(t, shop.Send(search), http.StatusTooManyRequests, "insufficient_quota")

		statuses := make([]int, 12)
		var grants sync.WaitGroup
		for i := range statuses {
			grants.Go(func() {
				statuses[i] = operators[i%2].Post("/admin/v1/orgs/shop/credits", `{"amount_usd":5,"idempotency_key":"invoice-1"}`).Status
			})
		}
		grants.Wait()
		if text := fmt.Sprint(statuses); strings.Count(text, "201") != 1 || strings.Count(text, "200") != 11 {
			t.Errorf("one grant sent twelve times to two nodes got %s", text)
		}
		wantStatus(t, operator.Post("/admin/v1/orgs/shop/credits", `{"amount_usd":6,"idempotency_key":"invoice-1"}`), http.StatusConflict)
		shop.Ask(search)
		if info := shop.Get("/v1/key").OK(); info.Get("data.balance_usd").Num != 4.989 || strings.Contains(info.Body, shop.Key) {
			t.Errorf("after $5 of credit and one search, /v1/key gives %s", info.Body)
		}

		operator.Do(http.MethodPatch, "/admin/v1/orgs/shop", `{"monthly_cap_usd":0.011}`).OK()
		wantStatus(t, shop.Send(search), http.StatusTooManyRequests, "cap")
		operator.Do(http.MethodDelete, "/admin/v1/keys/"+key.Get("id").Str, "").OK()
		wantStatus(t, shop.Send(search), http.StatusUnauthorized)
	})
}

func TestABackupTakenUnderLoadServes(t *testing.T) {
	t.Parallel()
	p := gt.StartProcess(t, gt.Options{Org: rich, Config: highRate})
	p.Model.Handle(searchOnce)
	tr := startTraffic(t, p.Client)
	tr.await(t, 60)
	tr.mu.Lock()
	before := tr.responses
	tr.mu.Unlock()
	backup := filepath.Join(t.TempDir(), "backup.db")
	p.Shell.MustRun("backup", backup)
	verify(t, p)
	tr.await(t, 20)
	tr.stop()
	if checkBilled(t, p.Gateway, tr.responses) > 0 {
		t.Error("a request failed during the backup")
	}
	if _, stderr, code := p.Shell.Run("backup", backup); code != 1 || !strings.Contains(stderr, "already exists") {
		t.Errorf("a second backup to the same file exited with %d: %s", code, stderr)
	}

	restored := gt.StartProcess(t, gt.Options{Database: backup, Org: gt.Org{Name: "new"}})
	restored.Org = p.Org
	checkBilled(t, restored.Gateway, before)
	if held := standing(t, restored.Gateway).Held; held != 0 {
		t.Errorf("the restored database still holds $%v", held)
	}
	restored.WithKey(p.Key).Ask(gt.Request{})
	verify(t, restored)
}
