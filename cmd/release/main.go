// Release builds toolgate's archives and their checksums. Run it at the root of a checkout:
//
//	go run ./cmd/release -version v1.2.3
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

// documents go into every archive, beside the binary.
var documents = []string{"LICENSE", "NOTICE", "README.md", "CHANGELOG.md", "docs", "deploy"}

var validVersion = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

func main() {
	version := flag.String("version", "", "the release's `VERSION`, such as v1.2.3")
	targets := flag.String("targets", allTargets, "the `OS/ARCH` pairs to build")
	out := flag.String("out", "dist", "the `DIRECTORY` to write to")
	flag.Parse()
	if err := release(*version, strings.Split(*targets, ","), *out); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(version string, targets []string, out string) error {
	if !validVersion.MatchString(version) {
		return errors.New("give -version in the form v1.2.3 or v1.2.3-rc.1")
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, target := range targets {
		name, archive, err := build(version, strings.TrimSpace(target))
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

// build gives one target's archive and its file name.
func build(version, target string) (name string, archive []byte, err error) {
	goos, goarch, ok := strings.Cut(target, "/")
	if !ok {
		return "", nil, errors.New("a target is OS/ARCH, such as linux/amd64")
	}
	stage, err := os.MkdirTemp("", "toolgate-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	name = fmt.Sprintf("toolgate_%s_%s_%s", version, goos, goarch)
	folder := filepath.Join(stage, name)
	if err := copyDocuments(folder); err != nil {
		return "", nil, fmt.Errorf("%w: run this at the root of a checkout", err)
	}

	compile := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", folder, "./cmd/toolgate")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	compile.Stderr = os.Stderr
	if err := compile.Run(); err != nil {
		return "", nil, err
	}
	if goos == "windows" {
		archive, err = zipped(os.DirFS(stage))
		return name + ".zip", archive, err
	}
	archive, err = tarred(os.DirFS(stage))
	return name + ".tar.gz", archive, err
}

func copyDocuments(folder string) error {
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	for _, name := range documents {
		var err error
		if text, notFile := os.ReadFile(name); notFile == nil {
			err = os.WriteFile(filepath.Join(folder, name), text, 0o644)
		} else {
			err = os.CopyFS(filepath.Join(folder, name), os.DirFS(name))
		}
		if err != nil {
			return fmt.Errorf("copying %s: %w", name, err)
		}
	}
	return nil
}
