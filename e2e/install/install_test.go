package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/prereq"
)

func checkout(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// documented gives the page's shell block that contains text.
func documented(t *testing.T, text string) string {
	t.Helper()
	for _, m := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(read(t, checkout(t), "docs/install.md"), -1) {
		if strings.Contains(m[1], text) {
			return m[1]
		}
	}
	t.Fatalf("no block has %q", text)
	return ""
}

func run(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-e", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v: %s", script, err, out)
	}
	return string(out)
}

// searches runs the demo in an empty home, and sends the request that it prints.
func searches(t *testing.T, binary string) {
	t.Helper()
	sh, printed := gt.NewShell(t), &gt.Output{}
	server := exec.CommandContext(t.Context(), binary, "serve", "--demo", "--listen", "127.0.0.1:0")
	sh.Env = append(sh.Env, "TMPDIR="+sh.Dir)
	server.Dir, server.Env, server.Stdout = sh.Dir, sh.Env, printed
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	request := printed.Await(t, `curl .*\n`)[0]
	if answer := run(t, sh.Dir, request, "no_proxy=127.0.0.1"); !strings.Contains(answer, `"cards":[{`) || !strings.Contains(answer, `"tako_search_requests":1`) {
		t.Errorf("the answer has no search: %s", answer)
	}
}

// This installs the last commit, without changes that are not committed.
func TestFromAClone(t *testing.T) {
	prereq.Programs(t, "bash", "curl", "git")
	if _, err := os.Stat(filepath.Join(checkout(t), ".git")); err != nil {
		t.Skip("this copy of the source is not a git repository")
	}
	bin := t.TempDir()
	run(t, t.TempDir(), documented(t, "go install"), "TOOLGATE_REPO=file://"+filepath.ToSlash(checkout(t)), "GOBIN="+bin)
	searches(t, filepath.Join(bin, "toolgate"))
}

func TestFromAnArchive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the page's commands are for a tar archive")
	}
	prereq.Programs(t, "bash", "curl", "tar", "sha256sum")
	dist, host := t.TempDir(), runtime.GOOS+"_"+runtime.GOARCH
	run(t, checkout(t), documented(t, "./cmd/release")+` -targets "$HOST" -out "$DIST"`, "HOST="+runtime.GOOS+"/"+runtime.GOARCH, "DIST="+dist)
	out := run(t, dist, strings.ReplaceAll(documented(t, "sha256sum"), "linux_amd64", host), "LC_ALL=C")
	if !strings.Contains(out, ".tar.gz: OK") || !strings.Contains(out, "toolgate v0.1.0 (") {
		t.Errorf("no checksum or version in:\n%s", out)
	}
	folder := filepath.Join(dist, "toolgate_v0.1.0_"+host)
	for _, name := range []string{"LICENSE", "NOTICE", "deploy/toolgate.service"} {
		if read(t, folder, name) != read(t, checkout(t), name) {
			t.Errorf("the archive's %s differs", name)
		}
	}
	searches(t, filepath.Join(folder, "toolgate"))
}

func TestTheSystemdUnitIsValid(t *testing.T) {
	prereq.Programs(t, "bash", "systemd-analyze")
	// The verifier wants the unit's program to exist.
	unit := strings.Replace(read(t, checkout(t), "deploy/toolgate.service"), "/usr/local/bin/toolgate", gt.Binary(t), 1)
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "toolgate.service"), []byte(unit), 0o644); err != nil {
		t.Fatal(err)
	}
	if out := run(t, dir, "systemd-analyze verify ./toolgate.service"); strings.Contains(out, "toolgate.service") {
		t.Error(out)
	}
}
