package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

func (w *world) tick(d time.Duration) { w.setClock(w.now().Add(d)) }

// searching is a request of two turns with a search between them, a second apart.
func (w *world) searching(org *account.Account) (id ID, entries []*Entry) {
	id = IDAt(w.now())
	first := w.turn(org, 1_000_000)
	w.tick(time.Second)
	call := w.call(org)
	w.tick(time.Second)
	second := w.turn(org, 1_930_000)
	w.tick(time.Second)
	first.ParentID, call.RequestID, second.ParentID = id, id, id
	return id, []*Entry{first, call, second}
}

func (w *world) sameJSON(got any, err error, want string, ids ...string) {
	w.Helper()
	w.must(err)
	encoded, err := json.Marshal(got)
	w.must(err)
	var compact bytes.Buffer
	w.must(json.Compact(&compact, []byte(strings.NewReplacer(ids...).Replace(want))))
	if string(encoded) != compact.String() {
		w.Errorf("got\n%s\nwant\n%s", encoded, &compact)
	}
}

func TestGenerationAndUsageOnTheWire(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org, stranger := w.node(), w.prepaid(10*money.Dollar), w.prepaid(0)
		id, entries := w.searching(org)
		w.charge(l, entries...)
		ids := []string{"REQUEST", id.String(), "TURN1", entries[0].RequestID.String(), "TURN2", entries[2].RequestID.String()}
		const lastTurn = `"provider": "anthropic", "model": "claude-haiku-4-5", "status": "ok", "http_status": 200,
			"created_at": "2027-03-15T12:00:02Z", "duration_ms": 812, "prompt_tokens": 100, "completion_tokens": 20,
			"cache_read_tokens": 0, "cache_write_tokens": 0, "reasoning_tokens": 0, "cost": 0.00193,
			"server_tool_use": null, "server_tool_fee_usd": 0`

		g, err := l.Generation(w.Context(), org.ID, id)
		w.sameJSON(g, err, `{"id": "REQUEST", "parent_id": null, "created_at": "2027-03-15T12:00:00Z", "model": "haiku",
			"total_cost": 0.00993, "turn_ids": ["TURN1", "TURN2"],
			"attempts": [{"provider": "tako", "model": "tako:search", "status": "ok", "created_at": "2027-03-15T12:00:01Z",
				"duration_ms": 300, "prompt_tokens": 0, "completion_tokens": 0, "cache_read_tokens": 0, "cache_write_tokens": 0,
				"reasoning_tokens": 0, "cost": 0.007, "server_tool_use": {"web_search_requests": 1}, "server_tool_fee_usd": 0.007}]}`, ids...)

		g, err = l.Generation(w.Context(), org.ID, entries[2].RequestID)
		w.sameJSON(g, err, `{"id": "TURN2", "parent_id": "REQUEST", "created_at": "2027-03-15T12:00:02Z", "model": "haiku",
			"total_cost": 0.00193, "turn_ids": [], "attempts": [{`+lastTurn+`}]}`, ids...)

		usage, err := l.Usage(w.Context(), org, Query{From: entries[2].At})
		w.sameJSON(usage, err, `{"balance_usd": 9.99007, "held_usd": 0, "month_spend_usd": 0.00993, "monthly_cap_usd": null,
			"data": [{"request_id": "TURN2", "parent_id": "REQUEST", "key_id": "key_0123456789ab", `+lastTurn+`}], "next": null}`, ids...)

		for _, id := range []ID{id, entries[0].RequestID, NewID(), {}} {
			if _, err := l.Generation(w.Context(), stranger.ID, id); !errors.Is(err, ErrNotFound) {
				w.Errorf("a stranger's lookup gave %v", err)
			}
		}
	})
}

func TestUnpricedIsNeverFreeAndATurnAloneIsFound(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org := w.node(), w.org(NewOrg{})
		id, entries := w.searching(org)
		turn := entries[0]
		turn.Cost, turn.Unpriced, turn.Estimated = 0, true, true
		w.charge(l, turn)

		g, err := l.Generation(w.Context(), org.ID, id)
		w.sameJSON(g, err, `{"id": "REQUEST", "parent_id": null, "created_at": "2027-03-15T12:00:00Z", "model": "haiku", "total_cost": null,
			"turn_ids": ["TURN"], "attempts": [], "estimated": true, "unpriced": true}`, "REQUEST", id.String(), "TURN", turn.RequestID.String())
		usage, err := l.Usage(w.Context(), org, Query{})
		w.must(err)
		if row := usage.Data[0]; row.Cost != nil || !row.Unpriced || !row.Estimated || usage.Balance != nil {
			w.Errorf("usage is %+v", usage)
		}
	})
}

func TestUsagePagesCoverEachRangeExactly(t *testing.T) {
	eachEngine(t, func(w *world) {
		w.setClock(time.Date(2027, 3, 31, 23, 59, 50, 0, time.UTC))
		l, org, start := w.node(), w.org(NewOrg{}), w.now()
		var all []*Entry
		for range 7 {
			_, entries := w.searching(org)
			all = append(all, entries...)
		}
		w.charge(l, all...)
		slices.Reverse(all)

		for _, seconds := range [][2]time.Duration{{0, 21}, {1, 20}, {5, 11}, {10, 12}, {4, 4}} {
			from, to := start.Add(seconds[0]*time.Second), start.Add(seconds[1]*time.Second)
			var want, got []time.Time
			for _, e := range all {
				if !e.At.Before(from) && e.At.Before(to) {
					want = append(want, e.At)
				}
			}
			values := url.Values{"from": {from.Format(time.RFC3339)}, "to": {to.Format(time.RFC3339)}, "limit": {"2"}}
			for {
				q, refusal := ParseQuery(values)
				if refusal != nil {
					w.Fatal(refusal)
				}
				usage, err := l.Usage(w.Context(), org, q)
				w.must(err)
				for _, row := range usage.Data {
					got = append(got, row.CreatedAt)
				}
				if usage.Next == nil {
					break
				}
				values.Set("after", *usage.Next)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				w.Errorf("seconds %d (-want +got):\n%s", seconds, diff)
			}
		}
	})
}

func TestParseQuery(t *testing.T) {
	day := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"from=2027-01-02&to=2027-01-02",
		"from=2027-01-02T01:00:00+01:00&to=2027-01-03T00:00:00.000Z",
		"from=1798848000&to=1798934400&limit=",
	} {
		values, _ := url.ParseQuery(text)
		if q, refusal := ParseQuery(values); refusal != nil || !q.From.Equal(day) || !q.To.Equal(day.AddDate(0, 0, 1)) {
			t.Errorf("%s gave %+v (%v)", text, q, refusal)
		}
	}
	for text, param := range map[string]string{
		"from=yesterday": "from", "to=1798848000000": "to", "from=2027-02-01&to=2027-01-01": "to",
		"limit=0": "limit", "limit=-1": "limit", "limit=ten": "limit", "after=x": "after",
	} {
		values, _ := url.ParseQuery(text)
		if _, refusal := ParseQuery(values); refusal == nil || refusal.Param != param {
			t.Errorf("%s gave %v, want a refusal of %s", text, refusal, param)
		}
	}
}

func TestRequestsAndSpend(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org, start := w.node(), w.org(NewOrg{}), w.now()
		searched, entries := w.searching(org)
		refused := w.turn(org, 0)
		refused.Status, refused.Usage = Failed, llm.Usage{}
		w.tick(time.Second)
		fallback := w.turn(org, cent)
		fallback.RequestID = refused.RequestID
		w.tick(24 * time.Hour)
		failed := w.turn(org, 0)
		failed.Status, failed.KeyID, failed.RequestModel = Failed, "playground", "opus"
		w.charge(l, append(entries, refused, fallback, failed)...)

		for _, tt := range []struct {
			filter Filter
			want   []ID
		}{
			{Filter{}, []ID{failed.RequestID, fallback.RequestID, searched}},
			{Filter{Status: Failed}, []ID{failed.RequestID}},
			{Filter{Status: OK}, []ID{fallback.RequestID, searched}},
			{Filter{Status: "unheard of"}, nil},
			{Filter{Model: "tako:search"}, []ID{searched}},
			{Filter{Model: "tako:search", Status: OK}, []ID{searched}},
			{Filter{Model: "haiku", KeyID: "playground"}, nil},
			{Filter{KeyID: "playground"}, []ID{failed.RequestID}},
			{Filter{From: refused.At, To: failed.At}, []ID{fallback.RequestID}},
		} {
			var got []ID
			for f := tt.filter; f.Limit == 0 || !f.Before.IsZero(); {
				f.Limit = 1
				page, next, err := w.Requests(w.Context(), org.ID, f)
				w.must(err)
				for _, r := range page {
					got = append(got, r.ID)
				}
				f.Before = next
			}
			if !slices.Equal(got, tt.want) {
				w.Errorf("%+v gave %v, want %v", tt.filter, got, tt.want)
			}
		}

		got, err := w.Request(w.Context(), org.ID, entries[2].RequestID)
		w.must(err)
		want := &Request{ID: searched, At: start, Duration: 2812 * time.Millisecond, KeyID: "key_0123456789ab", Model: "haiku",
			Surface: llm.Chat, Status: OK, HTTPStatus: 200, Turns: 2, Calls: 1, Usage: llm.Usage{Input: 200, Output: 40},
			Cost: 9_930_000, Entries: []Entry{*entries[0], *entries[1], *entries[2]}}
		if diff := cmp.Diff(want, got); diff != "" {
			w.Errorf("request (-want +got):\n%s", diff)
		}

		day := start.Truncate(24 * time.Hour)
		spend, err := w.Spend(w.Context(), org.ID, day, day.AddDate(0, 0, 1))
		w.must(err)
		if diff := cmp.Diff([]Spend{
			{day, "key_0123456789ab", "haiku", false, Tally{Attempts: 4, PromptTokens: 300, CompletionTokens: 60, Cost: 12_930_000}},
			{day, "key_0123456789ab", "tako:search", true, Tally{Attempts: 1, Cost: searchFee}},
		}, spend); diff != "" {
			w.Errorf("spend (-want +got):\n%s", diff)
		}
	})
}

func TestEveryFieldOfAnEntryIsKept(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org, stranger := w.node(), w.org(NewOrg{}), w.org(NewOrg{})
		e := w.turn(org, 3*cent)
		e.ParentID, e.Status, e.Estimated, e.Unpriced, e.Searches, e.Fetches, e.ToolFee = IDAt(e.At), Stopped, true, true, 10, 11, cent
		e.Usage = llm.Usage{Input: 1, CacheRead: 2, CacheWrite: 3, CacheWrite1h: 4, Output: 5,
			Reasoning: 6, AudioInput: 7, AudioOutput: 8, WebSearches: 9, ServiceTier: "flex"}
		e.Objects = []string{"resp_1", "conv_1"}
		later := w.turn(org, 0)
		later.Objects, later.Provider = []string{"conv_1"}, "other"
		w.charge(l, e, later)

		r, err := w.Request(w.Context(), org.ID, e.ParentID)
		w.must(err)
		r.Entries[0].Objects = e.Objects
		if diff := cmp.Diff(*e, r.Entries[0]); diff != "" {
			w.Errorf("entry (-want +got):\n%s", diff)
		}
		owners, err := w.Owners(w.Context(), org.ID, "resp_1", "conv_1", "resp_unknown")
		w.must(err)
		if diff := cmp.Diff(map[string]Owner{"resp_1": {"anthropic", e.ParentID}, "conv_1": {"other", later.RequestID}}, owners); diff != "" {
			w.Errorf("owners (-want +got):\n%s", diff)
		}
		if owners, err := w.Owners(w.Context(), stranger.ID, "resp_1"); len(owners) != 0 || err != nil {
			w.Errorf("a stranger's Owners gave %v (%v)", owners, err)
		}
	})
}

func TestNoEntryCanJamTheWriter(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org := w.node(), w.prepaid(money.Dollar)
		var entries []*Entry
		for _, text := range []string{"", "a\x00b", "\xff\xfe", strings.Repeat("é€", 50_000)} {
			e := w.turn(org, math.MaxInt64)
			e.RequestModel, e.Model, e.Provider, e.Status, e.Objects = text, text, text, Status(text), []string{text}
			e.Usage = llm.Usage{Input: math.MaxInt64, CacheRead: math.MaxInt64, Output: -1}
			entries = append(entries, e, e)
		}
		w.charge(l, entries...)
		w.verified(8)
	})
}

func TestIDsAreUUIDsInOrderOfTime(t *testing.T) {
	at := time.Date(2027, 1, 2, 15, 4, 5, 999_000_000, time.UTC)
	var previous string
	for i := range 2000 {
		id := IDAt(at.Add(time.Duration(i) * time.Microsecond))
		parsed, err := ParseID(id.String())
		if err != nil || parsed != id || id.String() <= previous || uuid.UUID(id).Version() != 7 || uuid.UUID(id).Variant() != uuid.RFC4122 {
			t.Fatalf("%v after %v read back as %v (%v)", id, previous, parsed, err)
		}
		previous = id.String()
	}
	if got := IDAt(at).Time(); !got.Equal(at) {
		t.Errorf("the id's time is %v, want %v", got, at)
	}
}
