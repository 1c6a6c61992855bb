package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// TestMain lets a test run this binary as the real command, to send it signals.
func TestMain(m *testing.M) {
	if os.Getenv("TOOLGATE_TEST_MAIN") != "" {
		main()
	}
	os.Exit(m.Run())
}

// shell is a user with an empty home and an empty current directory.
type shell struct {
	*testing.T
	env   map[string]string
	typed string // if not empty, there is a terminal and this is typed at it
}

func newShell(t *testing.T, config string) *shell {
	t.Chdir(t.TempDir())
	if config != "" {
		if err := os.WriteFile("toolgate.yaml", []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return &shell{T: t, env: map[string]string{"XDG_DATA_HOME": filepath.Join(t.TempDir(), "data")}}
}

// output is safe to read while a command writes it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// await gives the pattern's last group, once it appears.
func (o *output) await(t *testing.T, pattern string) (found string) {
	t.Helper()
	eventually(t, o, func() bool {
		groups := regexp.MustCompile(pattern).FindStringSubmatch(o.String())
		if groups != nil {
			found = groups[len(groups)-1]
		}
		return groups != nil
	})
	return found
}

func eventually(t *testing.T, state any, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", state)
		}
	}
}

func (s *shell) exec(ctx context.Context, line string, stdout, stderr io.Writer) int {
	a := &app{stdin: strings.NewReader(s.typed), stdout: stdout, stderr: stderr, terminal: s.typed != "",
		getenv: func(name string) string { return s.env[name] }}
	return a.run(ctx, append([]string{}, strings.Fields(line)...))
}

// run runs a command that must exit with status, and gives what it wrote.
func (s *shell) run(status int, line string) (stdout, stderr string) {
	s.Helper()
	var out, errs output
	if got := s.exec(s.Context(), line, &out, &errs); got != status {
		s.Fatalf("toolgate %s: exit %d, want %d\n%s%s", line, got, status, &out, &errs)
	}
	return out.String(), errs.String()
}

func (s *shell) ok(line string) string {
	s.Helper()
	stdout, _ := s.run(0, line)
	return strings.TrimSpace(stdout)
}

type server struct {
	url            string
	stdout, stderr output
	stop           func()
}

func (s *shell) serve(flags string) *server {
	s.Helper()
	srv, status := &server{}, make(chan int)
	ctx, cancel := context.WithCancel(context.Background())
	go func() { status <- s.exec(ctx, "serve --listen 0 "+flags, &srv.stdout, &srv.stderr) }()
	srv.stop = sync.OnceFunc(func() {
		cancel()
		if got := <-status; got != 0 {
			s.Errorf("serve: exit %d\n%s", got, &srv.stderr)
		}
	})
	s.Cleanup(srv.stop)
	srv.url = srv.stderr.await(s.T, `serving at (\S+)\n`)
	if got, _ := send(srv.url+"/healthz", "", ""); got != http.StatusOK {
		s.Fatalf("/healthz answered %d", got)
	}
	return srv
}

// send posts a body, or gets if there is none. A failure to connect has status 0.
func send(url, key, body string) (status int, reply string) {
	request, _ := http.NewRequest(http.MethodGet, url, strings.NewReader(body))
	if request.Close = true; body != "" {
		request.Method = http.MethodPost
	}
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// contains ignores how wide the gaps between words are.
func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
