package clients

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/prereq"
)

// installed finds a file in this folder's node_modules. PATH is never searched
// for an agent: one found there is of any version, and may be signed in.
func installed(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("node_modules", pattern))
	must(t, err)
	if len(paths) == 0 {
		prereq.Missing(t, "run npm ci --ignore-scripts in e2e/clients to install "+pattern)
	}
	return absolute(t, paths[0])
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	must(t, err)
	return path
}

// desk is where a client runs: an empty home and working folder, none of the
// developer's variables, and a proxy that refuses whatever is not for loopback.
type desk struct {
	t          *testing.T
	home, work string
	env        []string
	watch      func(output string) // if set, it sees a stream's whole output each time that grows
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	wall := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Logf("refused a request for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(wall.Close)
	// t.TempDir would put the test's name in the prompt, where assertions could find it.
	root, err := os.MkdirTemp("", "desk")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	d := &desk{t: t, home: filepath.Join(root, "home"), work: filepath.Join(root, "work")}
	temp := filepath.Join(root, "tmp")
	must(t, errors.Join(os.Mkdir(d.home, 0o700), os.Mkdir(d.work, 0o700), os.Mkdir(temp, 0o700)))
	d.env = []string{
		"PATH=/usr/bin:/bin", "HOME=" + d.home, "USERPROFILE=" + d.home, "TMPDIR=" + temp, "CLAUDE_CODE_TMPDIR=" + temp,
		"HTTP_PROXY=" + wall.URL, "HTTPS_PROXY=" + wall.URL, "NO_PROXY=127.0.0.1",
	}
	return d
}

func (d *desk) set(variables ...string) { d.env = append(d.env, variables...) }

func (d *desk) write(path, text string) {
	d.t.Helper()
	must(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(d.t, os.WriteFile(path, []byte(text), 0o600))
}

// put writes a file in the working folder, and returns its path.
func (d *desk) put(name, content string) string {
	d.t.Helper()
	path := filepath.Join(d.work, name)
	d.write(path, content)
	return path
}

// shows returns a channel that is closed as soon as a program prints text.
func (d *desk) shows(text string) <-chan struct{} {
	shown := make(chan struct{})
	announce := sync.OnceFunc(func() { close(shown) })
	d.watch = func(output string) {
		if strings.Contains(output, text) {
			announce()
		}
	}
	return shown
}

type transcript struct {
	text  []byte
	watch func(string)
}

func (o *transcript) String() string { return string(o.text) }

func (o *transcript) Write(p []byte) (int, error) {
	if o.text = append(o.text, p...); o.watch != nil {
		o.watch(o.String())
	}
	return len(p), nil
}

// outcome is how a program ended.
type outcome struct {
	stdout, stderr string
	code           int
}

func (d *desk) run(program string, args ...string) outcome {
	t := d.t
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	stdout, stderr := transcript{watch: d.watch}, transcript{watch: d.watch}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = d.work, slices.Clone(d.env), &stdout, &stderr, 5*time.Second
	err := cmd.Run()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s %q: %v\nstdout:\n%.3000s\nstderr:\n%.3000s", filepath.Base(program), args, err, &stdout, &stderr)
		}
	})
	if cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%s did not run to its end: %v", program, err)
	}
	return outcome{strings.TrimSpace(stdout.String()), stderr.String(), cmd.ProcessState.ExitCode()}
}

// wantAnswer ends the test unless the program succeeded and printed only text.
func (o outcome) wantAnswer(t *testing.T, text string) {
	t.Helper()
	if o.code != 0 || o.stdout != text {
		t.Fatalf("exit code %d and output %.300q, want 0 and %q", o.code, o.stdout, text)
	}
}

func (o outcome) wantFailure(t *testing.T, message string) {
	t.Helper()
	if o.code != 1 {
		t.Errorf("exit code %d, want 1", o.code)
	}
	wantContains(t, "the client's output", o.stdout+o.stderr, message)
}

func wantContains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %.600s", what, part, text)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
