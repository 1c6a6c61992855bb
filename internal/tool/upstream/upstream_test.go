package upstream_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/tool/tooltest"
	"github.com/toolgate/toolgate/internal/tool/upstream"
)

var search = upstream.Request{Path: "/search?format=json&q=private-words"}

func TestFailuresAndRetries(t *testing.T) {
	type replies = []vendorsim.Reply
	limited := func(wait string) vendorsim.Reply {
		return vendorsim.Reply{Status: 429, Header: http.Header{"Retry-After": {wait}}}
	}
	for name, tt := range map[string]struct {
		replies replies
		calls   int
		want    string // in the error, if there is to be one
	}{
		"a short wait":       {replies{limited("0")}, 2, ""},
		"a date now past":    {replies{limited("Mon, 02 Jan 2006 15:04:05 GMT")}, 2, ""},
		"limited twice":      {replies{limited("0"), limited("0")}, 2, "429"},
		"too long a wait":    {replies{limited("40")}, 1, "429"},
		"no wait given":      {replies{{Status: 429}}, 1, "429"},
		"budget used up":     {replies{{Status: 429, Header: http.Header{"Retry-After": {"0"}, "X-Should-Retry": {"false"}}}}, 1, "429"},
		"overloaded":         {replies{{Status: 503, Header: http.Header{"Retry-After": {"0"}}, Body: "private-words"}}, 1, "503"},
		"a redirect":         {replies{{Status: 307, Header: http.Header{"Location": {search.Path}}}}, 1, "307"},
		"not JSON":           {replies{{Body: "<p>private-words"}}, 1, "expected form"},
		"too large":          {replies{{Body: "{}" + strings.Repeat(" ", 8<<20)}}, 1, "over 8 MB"},
		"a dropped exchange": {replies{{Drop: true}}, 1, "connection broke"},
	} {
		t.Run(name, func(t *testing.T) {
			sim, account := tooltest.Vendor(t, vendorsim.SearXNG)
			sim.Script(tt.replies...)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := account.Do(ctx, search, new(struct{}))
			if sim.Count() != tt.calls || (err == nil) != (tt.want == "") {
				t.Fatalf("%d calls, and the error %v", sim.Count(), err)
			}
			if err != nil && (!strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "private") || strings.Contains(err.Error(), "127.0.0.1")) {
				t.Errorf("the error is %q, want %q and no details", err, tt.want)
			}
		})
	}
}

func TestAHungCallEndsWithItsContext(t *testing.T) {
	sim, account := tooltest.Vendor(t, vendorsim.SearXNG)
	sim.Script(vendorsim.Reply{Hang: true})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := account.Do(ctx, search, new(struct{})); !errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), "private") {
		t.Errorf("got %v", err)
	}
}
