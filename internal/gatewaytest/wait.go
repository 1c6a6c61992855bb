package gatewaytest

import (
	"regexp"
	"sync"
	"testing"
	"time"
)

// patience is long enough for a loaded machine under the race detector.
const patience = 30 * time.Second

// Eventually ends the test unless done reports true within half a minute.
func Eventually(t testing.TB, awaited string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting for %s", awaited)
		}
	}
}

// Output collects text that other goroutines write.
type Output struct {
	mu   sync.Mutex
	text []byte
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text = append(o.text, p...)
	return len(p), nil
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.text)
}

// Await waits for text that matches pattern, and returns the match and its groups.
func (o *Output) Await(t testing.TB, pattern string) (match []string) {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	Eventually(t, "output like "+pattern, func() bool {
		match = wanted.FindStringSubmatch(o.String())
		return match != nil
	})
	return match
}
