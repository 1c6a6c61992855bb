package rawjson

import "strings"

// Find gives the first value other than null that follows key, a name in
// quotes, at any depth. It is a quick way to learn whether text needs parsing.
func Find(text, key string) Value {
	for {
		at := index(text, key)
		if at < 0 {
			return ""
		}
		if text = trimSpace(text[at+len(key):]); text == "" || text[0] != ':' {
			continue
		}
		if text = trimSpace(text[1:]); !strings.HasPrefix(text, "null") {
			value, _ := Next(text)
			return value
		}
	}
}

// Mentions reports whether text holds needle.
func Mentions(text Value, needle string) bool { return index(string(text), needle) >= 0 }

// rarity ranks bytes by how seldom they come in JSON full of prose and code.
var rarity = func() (rank [256]uint8) {
	for i, c := range []byte(`" etaoinsrlcdh:,umpf._gywbvkx1jqz`) {
		rank[c] = uint8(i)
	}
	return rank
}()

// index is strings.Index that starts from the needle's rarest byte. Most
// needles here begin with a quote, which is the worst place to start in JSON.
func index(text, needle string) int {
	pivot := 0
	for i := range len(needle) - 1 {
		if rarity[needle[i]] > rarity[needle[pivot]] {
			pivot = i
		}
	}
	for from := pivot; from < len(text); {
		at := strings.Index(text[from:], needle[pivot:])
		if at < 0 {
			break
		}
		if start := from + at - pivot; strings.HasPrefix(text[start:], needle) {
			return start
		}
		from += at + 1
	}
	return -1
}
