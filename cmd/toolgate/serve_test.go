package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

// sendPrinted sends the request in the curl line that serve printed.
func sendPrinted(t *testing.T, srv *server) (key, reply string) {
	t.Helper()
	key = srv.stdout.await(t, `Bearer (tm_vk_\w+)`)
	status, reply := send(srv.stdout.await(t, `curl (\S+)`), key, srv.stdout.await(t, `-d '(.*)'`))
	if status != http.StatusOK {
		t.Fatalf("the printed request got %d %s", status, reply)
	}
	return key, reply
}

func TestDemo(t *testing.T) {
	s := newShell(t, "this file is not read")
	s.env["ANTHROPIC_API_KEY"] = "real"
	srv := s.serve("--demo")
	key, reply := sendPrinted(t, srv)
	contains(t, reply, `"cards":[{`, `"tako_search_requests":1`)
	contains(t, srv.stdout.String(), "simulated")
	if _, models := send(srv.url+"/v1/models", key, ""); strings.Contains(models, "claude") {
		t.Errorf("the demo uses a real key: %s", models)
	}
	file := srv.stderr.await(t, `--config (.+)\n`)
	s.env["TOOLGATE_CONFIG"] = file
	contains(t, s.ok("login-link"), srv.url+"/login")

	srv.stop()
	if _, err := os.Stat(filepath.Dir(file)); err == nil {
		t.Error("the demo's database was kept")
	}
}

func TestFirstStartWithNoFile(t *testing.T) {
	ollama := httptest.NewServer(modelsim.New(modelsim.Options{}))
	defer ollama.Close()
	s := newShell(t, "")
	s.env["OLLAMA_HOST"] = strings.TrimPrefix(ollama.URL, "http://")
	first := s.serve("")
	key, _ := sendPrinted(t, first)
	if status, _ := send(first.stdout.await(t, `http\S+/login\S+`), "", ""); status >= http.StatusBadRequest {
		t.Errorf("the sign-in link got %d", status)
	}
	_, stderr := s.run(1, "serve --listen "+first.url)
	contains(t, stderr, "already in use", "--listen")
	first.stop()
	if contains(t, first.stderr.String(), `"msg":"request"`); strings.Contains(first.stderr.String(), key) {
		t.Error("the log holds the key")
	}

	second := s.serve("")
	if status, _ := send(second.url+"/v1/key", key, ""); status != http.StatusOK || second.stdout.String() != "" {
		t.Errorf("after a restart the key got %d, and serve printed %q", status, &second.stdout)
	}
	s.ok("key revoke " + key)
	eventually(t, "a revoked key still works", func() bool {
		status, _ := send(second.url+"/v1/key", key, "")
		return status == http.StatusUnauthorized
	})
}

func TestSignals(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send SIGTERM")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for name, impatient := range map[string]bool{"one drains": false, "two abort": true} {
		t.Run(name, func(t *testing.T) {
			arrived, answer, sim := make(chan struct{}), make(chan struct{}), modelsim.New(modelsim.Options{})
			provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				close(arrived)
				select {
				case <-answer:
					sim.ServeHTTP(w, r)
				case <-t.Context().Done():
				}
			}))
			t.Cleanup(provider.Close)
			s := newShell(t, fmt.Sprintf("database: db\nproviders: {p: {protocols: chat, base_url: %s}}\n"+
				"models: {demo: {routes: p/demo, price: {input: 1, output: 1}}}", provider.URL))
			s.ok("org create acme --credit 1")
			key := s.ok("key create --org acme")

			var stderr output
			process := exec.CommandContext(t.Context(), self, "serve", "--listen", "0")
			process.Env, process.Stderr = []string{"TOOLGATE_TEST_MAIN=1"}, &stderr
			if err := process.Start(); err != nil {
				t.Fatal(err)
			}
			url, status := stderr.await(t, `serving at (\S+)\n`), make(chan int, 1)
			go func() {
				got, _ := send(url+"/v1/chat/completions", key, `{"model":"demo","messages":[{"role":"user","content":"Hi"}]}`)
				status <- got
			}()
			<-arrived
			_ = process.Process.Signal(syscall.SIGTERM)
			eventually(t, "it still listens", func() bool { got, _ := send(url+"/healthz", "", ""); return got == 0 })
			if impatient {
				_ = process.Process.Signal(syscall.SIGTERM)
			} else {
				close(answer)
			}
			if got := <-status; (got == http.StatusOK) == impatient {
				t.Errorf("the request in flight got %d", got)
			}
			if err := process.Wait(); err != nil {
				t.Errorf("%v\n%s", err, &stderr)
			}
			contains(t, s.ok("ledger verify"), "entries: 1")
			contains(t, stderr.String(), `"msg":"request"`)
		})
	}
}
