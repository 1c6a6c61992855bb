package gatewaytest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// Binary returns the path of the toolgate command, built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	must(t, err)
	return path
}

// build keeps the binary in the user's cache, where go build finds it up to
// date for every test package but the first.
var build = sync.OnceValues(func() (string, error) {
	const command = "github.com/toolgate/toolgate/cmd/toolgate"
	listed, err := exec.Command("go", "list", "-f", "{{.Dir}}", command).Output()
	if err != nil {
		return "", fmt.Errorf("finding %s: %w", command, err)
	}
	source := strings.TrimSpace(string(listed))
	// Reading the folder makes go test forget its cached results when the command changes.
	_, readErr := os.ReadDir(source)
	cache, cacheErr := os.UserCacheDir()
	dir := filepath.Join(cache, "toolgate-test", fmt.Sprintf("%.8x", sha256.Sum256([]byte(source))))
	if err := errors.Join(readErr, cacheErr); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", dir, command).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", command, err, out)
	}
	return exec.LookPath(filepath.Join(dir, "toolgate"))
})

// Shell runs the binary in a folder of its own, which is also its home. Its
// environment holds nothing of the developer's, so no real key can reach it.
type Shell struct {
	Dir string
	Env []string // each "NAME=value"; append to it

	t testing.TB
}

// NewShell returns a shell in an empty folder.
func NewShell(t testing.TB) *Shell {
	dir := t.TempDir()
	env := []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	if runtime.GOOS == "windows" {
		env = append(env, "USERPROFILE="+dir, "AppData="+dir, "LocalAppData="+dir)
	}
	return &Shell{Dir: dir, Env: env, t: t}
}

// Command is a run of the binary.
type Command struct {
	Stdout, Stderr *Output
	Process        *os.Process

	cmd   *exec.Cmd
	ended chan struct{}
	t     testing.TB
}

// Begin starts the binary. It is killed when the test ends, if it still runs.
func (s *Shell) Begin(args ...string) *Command {
	s.t.Helper()
	c := &Command{Stdout: &Output{}, Stderr: &Output{}, cmd: exec.Command(Binary(s.t), args...), ended: make(chan struct{}), t: s.t}
	c.cmd.Dir, c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr = s.Dir, slices.Clone(s.Env), c.Stdout, c.Stderr
	c.cmd.WaitDelay = time.Second
	must(s.t, c.cmd.Start())
	c.Process = c.cmd.Process
	go func() {
		_ = c.cmd.Wait() // Command.Wait gives the exit code
		close(c.ended)
	}()
	s.t.Cleanup(func() {
		c.Kill()
		if s.t.Failed() {
			s.t.Logf("toolgate %s wrote:\n%s", strings.Join(args, " "), c.Stderr)
		}
	})
	return c
}

// Run runs the binary to its end.
func (s *Shell) Run(args ...string) (stdout, stderr string, exitCode int) {
	s.t.Helper()
	c := s.Begin(args...)
	exitCode = c.Wait()
	return c.Stdout.String(), c.Stderr.String(), exitCode
}

// MustRun is [Shell.Run] for a command that must succeed. It returns its trimmed output.
func (s *Shell) MustRun(args ...string) string {
	s.t.Helper()
	stdout, stderr, code := s.Run(args...)
	if code != 0 {
		s.t.Fatalf("toolgate %s: exit code %d: %s", strings.Join(args, " "), code, stderr)
	}
	return strings.TrimSpace(stdout)
}

var servedAddress = regexp.MustCompile(`(https?://127\.0\.0\.1:[1-9]\d*)\D`)

// Serve starts "toolgate serve" on a free port, and returns a client for it, with no key.
func (s *Shell) Serve(args ...string) (*Command, Client) {
	s.t.Helper()
	c := s.Begin(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	var match []string
	Eventually(s.t, "the gateway to name its address", func() bool {
		match = servedAddress.FindStringSubmatch(c.Stderr.String())
		return match != nil || c.hasEnded()
	})
	if match == nil {
		s.t.Fatal("the gateway did not start")
	}
	client := newClient(s.t, &network{})
	client.URL = match[1]
	return c, client
}

// Wait returns the exit code, which is -1 after a kill.
func (c *Command) Wait() int {
	c.t.Helper()
	Eventually(c.t, "the command to end", c.hasEnded)
	return c.cmd.ProcessState.ExitCode()
}

// Kill ends the process at once, as kill -9 does.
func (c *Command) Kill() {
	_ = c.Process.Kill() // it may have ended
	<-c.ended
}

func (c *Command) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}
