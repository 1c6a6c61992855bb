package wire_test

import (
	"go/build"
	"strings"
	"testing"
)

func TestNoProtocolKnowsAnother(t *testing.T) {
	for _, dir := range []string{".", "chat", "messages", "responses", "../llm", "../adapt", "../loop"} {
		pkg, err := build.ImportDir(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range pkg.Imports {
			if strings.Contains(path, "/internal/wire/") {
				t.Errorf("%s imports %s", pkg.Name, path)
			}
		}
	}
}
