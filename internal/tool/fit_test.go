package tool

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

// awkwardText grows in JSON by anything from nothing to six times, and may not be UTF-8.
var awkwardText = rapid.Custom(func(t *rapid.T) string {
	units := rapid.SliceOfN(rapid.SampledFrom([]string{"a", " ", "é", "語", "😀", `"`, `\`, `":`, "\n", "\x01", "<", "\u2028", "\xff"}), 1, 4)
	return strings.Repeat(strings.Join(units.Draw(t, "unit"), ""), rapid.SampledFrom([]int{0, 1, 30, 900, 5000}).Draw(t, "times"))
})

func checkFitted(t *rapid.T, text string, into any) {
	if err := json.Unmarshal([]byte(text), into); err != nil || len(text) > MaxResult || !utf8.ValidString(text) {
		t.Fatalf("the result has %d bytes, and the error %v", len(text), err)
	}
}

func TestAnyPagesFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pages := make([]Page, rapid.IntRange(1, 6).Draw(t, "pages"))
		for i := range pages {
			pages[i] = Page{URL: fmt.Sprint("https://example.com/", i), Title: new(awkwardText.Draw(t, "title")),
				Excerpts: rapid.SliceOfN(awkwardText, 0, 2).Draw(t, "excerpts")}
		}
		result, err := SearchResult(pages, 10)
		if err != nil {
			t.Fatal(err)
		}
		var seen struct{ Results []Page }
		checkFitted(t, result.JSON, &seen)
		if len(seen.Results) == 0 || len(seen.Results) != len(result.Sources) {
			t.Fatalf("%d results and %d sources", len(seen.Results), len(result.Sources))
		}
		for i, page := range seen.Results {
			if page.URL != pages[i].URL {
				t.Fatalf("result %d is %s", i, page.URL)
			}
			for j, excerpt := range page.Excerpts {
				if !strings.HasPrefix(string([]rune(pages[i].Excerpts[j])), excerpt) || utf8.RuneCountInString(excerpt) > MaxExcerpt {
					t.Fatalf("excerpt %d of result %d is not a short enough start of the original", j, i)
				}
			}
		}
	})
}

func TestAnyErrorFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := awkwardText.Draw(t, "text")
		var seen struct{ Error string }
		checkFitted(t, ErrorJSON(text), &seen)
		if !strings.HasPrefix(string([]rune(text)), seen.Error) || (seen.Error == "") != (text == "") {
			t.Fatalf("the error became %.50q", seen.Error)
		}
	})
}

func TestFitUsesEveryByte(t *testing.T) {
	room := MaxResult - len(`{"error":""}`)
	for _, n := range []int{room, room + 1, 3 * room} {
		if got := ErrorJSON(strings.Repeat("<", n)); got != `{"error":"`+strings.Repeat("<", room)+`"}` {
			t.Errorf("%d characters gave %d bytes", n, len(got))
		}
	}
}

func TestExcerptsShortenBeforeResultsGo(t *testing.T) {
	pages := make([]Page, 10)
	for i := range pages {
		pages[i] = Page{URL: "https://example.com/", Excerpts: []string{strings.Repeat("語", 5000), "second"}}
	}
	pages[3].Excerpts = []string{"short", "and whole"}
	result, _ := SearchResult(pages, 10)
	if len(result.Sources) != 10 || len(result.JSON) < MaxResult-50 || result.Sources[3].Text != "short\n\nand whole" {
		t.Errorf("%d results in %d bytes", len(result.Sources), len(result.JSON))
	}
}

func TestWhatCannotFitIsAnError(t *testing.T) {
	if text, err := Fit(new(make([]int, MaxResult))); err == nil {
		t.Errorf("got %d bytes and no error", len(text))
	}
}
