// Package prereq deals with what a test needs besides Go. Without it the test
// skips, except in CI, where a skip would hide that nothing was checked.
package prereq

import (
	"os"
	"os/exec"
	"testing"
)

// InCI reports whether everything is expected to be installed.
func InCI() bool { return os.Getenv("CI") != "" }

// Missing ends a test that cannot run, and says what would let it.
func Missing(t testing.TB, remedy string) {
	t.Helper()
	if InCI() {
		t.Fatal(remedy)
	}
	t.Skip(remedy)
}

// Program gives the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "install "+name)
	}
	return path
}

// Programs is [Program] for those that a script will run.
func Programs(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		Program(t, name)
	}
}

// Python gives the interpreter that $TOOLGATE_TEST_PYTHON names.
func Python(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath(os.Getenv("TOOLGATE_TEST_PYTHON"))
	if err != nil {
		Missing(t, "set TOOLGATE_TEST_PYTHON to a Python that has the openai package")
	}
	return path
}
