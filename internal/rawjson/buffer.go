package rawjson

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

// Buffer builds JSON text. Its methods append, and return it for chaining.
type Buffer struct {
	B    []byte
	line int

	gathers bool
	pieces  Pieces
	loose   int // where the part of B starts that is in no piece yet
}

// NewBuffer returns a buffer with room for size bytes.
func NewBuffer(size int) *Buffer { return &Buffer{B: make([]byte, 0, size)} }

// Value gives what was written. The buffer must not be reused afterwards.
func (b *Buffer) Value() Value { return Value(View(b.B)) }

// StartLine begins JSON that must stay on one line.
func (b *Buffer) StartLine() *Buffer {
	b.line = len(b.B)
	return b
}

// EndLine turns the line breaks since StartLine into spaces. In JSON they can only be white space.
func (b *Buffer) EndLine() *Buffer {
	if line := b.B[b.line:]; bytes.IndexByte(line, '\n') >= 0 || bytes.IndexByte(line, '\r') >= 0 {
		for i, c := range line {
			if c == '\n' || c == '\r' {
				line[i] = ' '
			}
		}
	}
	return b
}

// Raw appends s as it is.
func (b *Buffer) Raw(s string) *Buffer {
	// Growing is kept apart, because storing the slice's pointer is slow while the collector runs.
	if len(s) > cap(b.B)-len(b.B) {
		b.B = append(b.B, s...)
	} else {
		b.B = b.B[:len(b.B)+copy(b.B[len(b.B):cap(b.B)], s)]
	}
	return b
}

// JSON appends a value, or null for an absent one.
func (b *Buffer) JSON(v Value) *Buffer { return b.Carry(string(v.Or(Null))) }

// Text appends escaped text as a string.
func (b *Buffer) Text(t Text) *Buffer { return b.Raw(`"`).Carry(string(t)).Raw(`"`) }

// String appends s as a string.
func (b *Buffer) String(s string) *Buffer {
	b.B = append(appendEscaped(append(b.B, '"'), s), '"')
	return b
}

// Int appends a number.
func (b *Buffer) Int(n int64) *Buffer {
	b.B = strconv.AppendInt(b.B, n, 10)
	return b
}

// Next appends the comma that a further element or member needs.
func (b *Buffer) Next() *Buffer {
	if last := b.B[len(b.B)-1]; last != '[' && last != '{' {
		b.B = append(b.B, ',')
	}
	return b
}

// Key starts a member.
func (b *Buffer) Key(name string) *Buffer { return b.Next().String(name).Raw(":") }

// Optional appends a member if its value is given.
func (b *Buffer) Optional(name string, v Value) *Buffer {
	if v.Given() {
		b.Key(name).JSON(v)
	}
	return b
}

// Members appends members to an object that is open.
func (b *Buffer) Members(o Object) *Buffer {
	for i := range o {
		m := &o[i]
		if m.lead == "" {
			b.Key(m.Name)
		} else {
			b.Next().Raw(m.lead)
		}
		if m.write != nil {
			m.write(b)
		} else {
			b.JSON(m.Value)
		}
	}
	return b
}

// Object appends a whole object.
func (b *Buffer) Object(o Object) *Buffer { return b.Raw("{").Members(o).Raw("}") }

// Quote gives s as a JSON string.
func Quote(s string) Value { return NewBuffer(len(s) + len(s)/8 + 2).String(s).Value() }

// Escape gives s as the inside of a JSON string.
func Escape(s string) Text { return Quote(s).Text() }

// Number gives n as a JSON number.
func Number(n int64) Value { return Value(strconv.FormatInt(n, 10)) }

var needsEscape = func() (needs [256]bool) {
	for c := range ' ' {
		needs[c] = true
	}
	needs['"'], needs['\\'] = true, true
	return needs
}()

// appendEscaped escapes only what JSON requires, so that a model reads "<" and
// not "\u003c". Bytes that are not UTF-8 become U+FFFD.
func appendEscaped(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	if !utf8.ValidString(s) {
		s = string([]rune(s))
	}
	start := 0
	for i := range len(s) {
		c := s[i]
		if !needsEscape[c] {
			continue
		}
		dst, start = append(dst, s[start:i]...), i+1
		switch c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, '\\', 'n')
		case '\r':
			dst = append(dst, '\\', 'r')
		case '\t':
			dst = append(dst, '\\', 't')
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(dst, s[start:]...)
}
