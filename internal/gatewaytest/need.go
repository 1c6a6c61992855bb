package gatewaytest

import (
	"os"
	"os/exec"
	"testing"
)

// Need skips the test if one of the programs is not on PATH, or fails it if CI is set.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}
