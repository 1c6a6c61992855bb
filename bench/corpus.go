package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// corpus deals out real text, so that bodies escape and compress as an agent's
// do. It comes from the Go installation: source files, and their comments as prose.
type corpus struct{ code, prose string }

func loadCorpus(ctx context.Context) (*corpus, error) {
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the Go installation: %w", err)
	}
	var code, prose strings.Builder
	for _, dir := range []string{"net/http", "go/types", "crypto/tls", "runtime"} {
		files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(root)), "src", dir, "*.go"))
		for _, file := range files {
			source, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			code.Write(source)
			_, body, _ := strings.Cut(string(source), "\npackage ") // past the licence
			for line := range strings.Lines(body) {
				if comment, ok := strings.CutPrefix(strings.TrimSpace(line), "// "); ok {
					prose.WriteString(comment + " ")
				}
			}
		}
	}
	if prose.Len() < 1<<20 {
		return nil, fmt.Errorf("too little source text under %s", root)
	}
	return &corpus{code.String(), prose.String()}, nil
}

// text reads through one of the corpus's two texts, and around again at its end.
type text struct {
	all string
	at  int
}

func (t *text) next(bytes int) string {
	if t.at+bytes > len(t.all) {
		t.at = 0
	}
	t.at += bytes
	return strings.ToValidUTF8(t.all[t.at-bytes:t.at], "")
}

// nonASCII rewrites letters in scripts of two, three and four bytes a character,
// which leaves the text about two and a half times as long.
func nonASCII(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= 'a' && r <= 'm':
			return 'а' + r - 'a'
		case r >= 'n' && r <= 'z':
			return '一' + 97*(r-'n')
		case r >= 'A' && r <= 'Z':
			return '😀' + r - 'A'
		}
		return r
	}, s)
}
