package rawjson_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/internal/rawjson"
)

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%q is not JSON: %v", text, err)
	}
	return value
}

// walk rebuilds a value with the package's own iterators.
func walk(v rawjson.Value) any {
	switch {
	case v.IsObject():
		object := map[string]any{}
		for name, member := range v.Members() {
			object[name] = walk(member)
		}
		return object
	case v.IsArray():
		list := []any{}
		for _, element := range v.Elements() {
			list = append(list, walk(element))
		}
		return list
	case v.IsString():
		return v.Str()
	case v == rawjson.Null:
		return nil
	case v == "true" || v == "false":
		return v.IsTrue()
	default:
		return json.Number(v)
	}
}

func FuzzParseAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` { } `, `{"a":1,}`, `{"a" 1}`, `{"a":}`, `{,}`, `{"a":1}x`, `{"a":1}{}`, `[1]`, `"a"`, ``, `{"a":01}`, `{"a":-}`, `{"a":1.}`,
		`{"a":tru}`, `{"a":[1,]}`, `{"a":[,1]}`, `{"a":[1 2]}`, `{"a":[ ]}`, `{"a":[}`, `{"a":[1}`, `{"a":"\x"}`, `{"a":"\u12g4"}`, "{\"a\":\"line\nbreak\"}", "{\"a\":\"\xff\"}", "{\n\t\"a\": [ 1 , 2 ]\r\n}\n",
		`{"a\"b":"c\\","d":"\\\""}`, `{"":""}`, `{"n":12345678901234567890123,"f":1e-7}`, `{"s":"\ud83d\ude00 \ud83d"}`, `{"a":"` + strings.Repeat("x", 32),
		`{"a":{"b":[{"c":null},true,false]}}`, "{\"a\":1}\x00", `{"a":"\ud83d\u0041"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Count(text, "[")+strings.Count(text, "{") > rawjson.MaxDepth/2 {
			t.Skip("the two have different limits on depth")
		}
		walkAnything := rawjson.Value(text)
		walk(walkAnything)
		rawjson.Find(text, `"a"`)

		valid := json.Valid([]byte(text)) && utf8.ValidString(text) && bytes.TrimSpace([]byte(text))[0] == '{'
		object, err := rawjson.Parse(text)
		if (err == nil) != valid || rawjson.IsValidObject(text) != valid {
			t.Fatalf("Parse(%q) gave %v, but its being valid is %v", text, err, valid)
		}
		if !valid {
			return
		}
		want := decode(t, text)
		if got := decode(t, string(object.Value())); !reflect.DeepEqual(got, want) {
			t.Errorf("%q was written again as %q", text, object.Value())
		}
		if got := walk(object.Value()); !reflect.DeepEqual(got, want) {
			t.Errorf("%q was read as %#v, want %#v", text, got, want)
		}
	})
}

func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"", "plain", "a\"b\\c\n\r\t\x00\x1f", "<é😀>", "\xff\xc3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		quoted, want := rawjson.Quote(s), string([]rune(s))
		if got := decode(t, string(quoted)); got != want || quoted.Str() != want {
			t.Errorf("%q was quoted as %s, and read back as %q", s, quoted, quoted.Str())
		}
	})
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		" ":                "it is empty",
		`[1]`:              "it is not an object",
		`{"a":1,}`:         "at byte 8",
		"{\"a\":\"\xff\"}": "not UTF-8",
		`{"a":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}`: "deeper than 4096",
		`{"a":` + strings.Repeat("[", 1_000_000):                              "deeper than 4096",
	} {
		if _, err := rawjson.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.20q) gave %v, want %q", text, err, want)
		}
	}
}

func TestEscapesAreCheckedAcrossTheWholeOfALongString(t *testing.T) {
	for _, unit := range []string{`\\`, `\u00e9`, `\ud83d\ude00`, `a\n`, `\\\"x`} {
		for shift := range 12 {
			text := `{"a":"\t` + strings.Repeat("x", shift) + strings.Repeat(unit, 20_000)
			if _, err := rawjson.Parse(text + `"}`); err != nil {
				t.Errorf("%s after %d bytes: %v", unit, shift, err)
			}
			if _, err := rawjson.Parse(text + `\x"}`); err == nil {
				t.Errorf("a bad escape after %s was accepted", unit)
			}
		}
	}
}

func TestOnlyCommasBetweenValuesCountTowardTheLimit(t *testing.T) {
	list := strings.Repeat("1,", rawjson.MaxValues+1)
	if _, err := rawjson.Parse(`{"a":"\"` + list + `"}`); err != nil {
		t.Error(err)
	}
	if _, err := rawjson.Parse(`{"a":[` + list + `1]}`); err == nil || !strings.Contains(err.Error(), "more than 1000000 values") {
		t.Errorf("got %v", err)
	}
}

func TestEditsKeepTheRestAsWritten(t *testing.T) {
	object := rawjson.Value(`{"z": 1.50, "model" : "a", "\u0062":[ 1 ], "gone":0}`).Object()
	object.Set("model", `"b"`)
	object.Set("gone", "")
	object.SetFunc("new", func(b *rawjson.Buffer) { b.Int(7) })
	if got, want := object.Value(), rawjson.Value(`{"z": 1.50, "model" : "b", "\u0062":[ 1 ],"new":7}`); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFindSkipsNullsAndText(t *testing.T) {
	const text = `{"content":"a \"usage\": 1","tag":"usage","usage":null,"inner":{"usage" : {"n":2}}}`
	if got := rawjson.Find(text, `"usage"`); got != `{"n":2}` {
		t.Errorf("found %q", got)
	}
	if got := rawjson.Find(text, `"absent"`); got != "" {
		t.Errorf("found %q", got)
	}
}

func TestAControlCharacterIsFoundAnywhereInAString(t *testing.T) {
	for _, frame := range []string{`{"a":"%s"}`, "{\n\"%s\": 1}", "{\n\"a\": \"%s\"}", "{\n\"a\": [{\"%s\": 1e999}]}", "{\n\"a\": [\"é\\n\", \"%s\"]}"} {
		for _, size := range []int{1, 31, 32, 33, 64, 65, 130, 2100} {
			if _, err := rawjson.Parse(fmt.Sprintf(frame, strings.Repeat("x", size))); err != nil {
				t.Fatalf("%q with %d letters was refused: %v", frame, size, err)
			}
			for at := range size {
				for _, bad := range []string{"\n", "\x00", "\x1f", `\q`} {
					if _, err := rawjson.Parse(fmt.Sprintf(frame, strings.Repeat("x", at)+bad+strings.Repeat("x", size-at-1))); err == nil {
						t.Fatalf("%q with %q at %d of %d was accepted", frame, bad, at, size)
					}
				}
			}
		}
	}
}

func TestGatheringWritesWhatCopyingDoes(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	gathering := new(rawjson.Buffer)
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOf(rapid.OneOf(rapid.IntRange(0, 9), rapid.IntRange(1000, 1050))).Draw(t, "sizes")
		write := func(b *rawjson.Buffer) *rawjson.Buffer {
			b.Raw("[")
			for i, size := range sizes {
				if text := rawjson.Text(strings.Repeat(string(rune('a'+i%26)), size)); i%2 == 0 {
					b.Next().Text(text)
				} else {
					b.Next().JSON(text.Quoted())
				}
			}
			return b.Raw("]")
		}
		want, pieces := write(rawjson.NewBuffer(0)).B, write(gathering.Gather()).Pieces()
		if got := bytes.Join(pieces, nil); !bytes.Equal(got, want) || pieces.Len() != len(want) || !json.Valid(got) {
			t.Fatalf("the pieces are %q, want %q", got, want)
		}
		if slices.ContainsFunc(sizes, func(size int) bool { return size > 1024 }) && len(gathering.B) >= len(want) {
			t.Fatalf("%d of %d bytes were copied", len(gathering.B), len(want))
		}
	})
}
