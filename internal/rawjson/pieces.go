package rawjson

// longText is the length from which a text is cheaper to point to than to copy.
const longText = 1 << 10

// Pieces is one JSON text in parts. They may lie in other documents, and must not be changed.
type Pieces [][]byte

// Len is the length of the whole text.
func (p Pieces) Len() (size int) {
	for _, piece := range p {
		size += len(piece)
	}
	return size
}

// Gather empties the buffer, and makes it point to long texts where they lie.
// From then on B holds only part of what is written, and Pieces gives it all.
func (b *Buffer) Gather() *Buffer {
	clear(b.pieces)
	b.B, b.pieces, b.loose, b.gathers = b.B[:0], b.pieces[:0], 0, true
	return b
}

// Carry appends s as it is, like Raw, for a text that may be long.
func (b *Buffer) Carry(s string) *Buffer {
	if b.gathers && len(s) >= longText {
		// The last byte is copied, so that B always ends as the text does.
		last := len(s) - 1
		b.pieces, b.loose, s = append(b.pieces, b.B[b.loose:], Bytes(s[:last])), len(b.B), s[last:]
	}
	return b.Raw(s)
}

// Pieces gives what was written since Gather. It is valid until the next Gather.
func (b *Buffer) Pieces() Pieces {
	b.pieces, b.loose = append(b.pieces, b.B[b.loose:]), len(b.B)
	return b.pieces
}
