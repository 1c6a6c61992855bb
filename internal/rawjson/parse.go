package rawjson

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/bytedance/sonic/utf8"
)

// MaxDepth is how deeply arrays and objects may nest. It is the scanner's own limit.
const MaxDepth = 4096

// MaxValues bounds the elements and members of a document, since each costs a reader far more than its bytes.
const MaxValues = 1_000_000

// Parse checks that text is one well-formed JSON object, and splits it. The
// error says what is wrong and where, and quotes at most one character.
func Parse(text string) (Object, error) {
	if tooManyValues(text) {
		return nil, fmt.Errorf("it has more than %d values", MaxValues)
	}
	members, ok := split(text, true)
	if ok && validStrings(text) {
		return members, nil
	}
	return nil, explain(text)
}

// IsValidObject reports whether [Parse] would accept text.
func IsValidObject(text string) bool {
	value, rest := Next(text)
	return value.IsObject() && rest == "" && validStrings(text)
}

func tooManyValues(text string) bool {
	if len(text) <= 2*MaxValues || strings.Count(text, ",") <= MaxValues {
		return false
	}
	for commas := 0; commas <= MaxValues; {
		between, _, _ := strings.Cut(text, `"`)
		commas += strings.Count(between, ",")
		var skipped Value
		if skipped, text = Next(text[len(between):]); skipped == "" {
			return commas > MaxValues
		}
	}
	return true
}

// validStrings makes the checks that the scanner skips: encoding, escapes and
// control characters. The structure of text is known to be sound.
func validStrings(text string) bool {
	if !utf8.ValidateString(text) {
		return false
	}
	// Line breaks are legal between values only, which takes another parse to tell.
	if hasControl(Bytes(strings.TrimRight(text, "\r\n"))) && Unmarshal(Bytes(text), &struct{}{}) != nil {
		return false
	}
	return validEscapes(text)
}

// hasControl reports whether any byte is below 0x20, looking at 32 at a time.
func hasControl(b []byte) bool {
	const spaces, highBits = 0x2020202020202020, 0x8080808080808080
	var found uint64
	for ; len(b) >= 32; b = b[32:] {
		w, x := binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:])
		y, z := binary.LittleEndian.Uint64(b[16:]), binary.LittleEndian.Uint64(b[24:])
		found |= (w-spaces)&^w | (x-spaces)&^x | (y-spaces)&^y | (z-spaces)&^z
	}
	for _, c := range b {
		if c < ' ' {
			return true
		}
	}
	return found&highBits != 0
}

func explain(text string) error {
	var syntax *json.SyntaxError
	err := json.Unmarshal(Bytes(text), &struct{}{})
	switch {
	case trimSpace(text) == "":
		return errors.New("it is empty")
	case !utf8.ValidateString(text):
		return errors.New("it is not UTF-8")
	case errors.As(err, &syntax) && !strings.Contains(syntax.Error(), "max depth"):
		return fmt.Errorf("%w at byte %d", syntax, syntax.Offset)
	case trimSpace(text)[0] != '{':
		return errors.New("it is not an object")
	default:
		return fmt.Errorf("its nesting is deeper than %d levels", MaxDepth)
	}
}
