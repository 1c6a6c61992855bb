package suggest_test

import (
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/suggest"
)

func TestNearest(t *testing.T) {
	candidates := []string{"listen", "limits", "api_key", "gpt-6-sol", "gpt-6-luna", "gpt-6-luna"}
	for name, want := range map[string]string{
		"lsiten": "listen", "API-KEY": "api_key", "key": "api_key", "gpt-6": "gpt-6-sol gpt-6-luna",
		"database": "", "": "", strings.Repeat("listen", 100): "",
	} {
		if got := strings.Join(suggest.Nearest(name, candidates, 3), " "); got != want {
			t.Errorf("Nearest(%.20q) = %q, want %q", name, got, want)
		}
	}
}
