package requestlog

import (
	"encoding/binary"
	"iter"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/toolgate/toolgate/internal/ledger"
)

// header comes before each piece of a body, in memory and in a stored block.
type header struct {
	accountID     int64
	request, turn ledger.ID
	kind          Kind
	continues     bool // the piece is not its record's first
}

// headerSize is the fields above, then the piece's length in four bytes.
const headerSize = 8 + 16 + 16 + 1 + 1 + 4

func (h header) append(dst []byte, length int) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(h.accountID))
	dst = append(append(dst, h.request[:]...), h.turn[:]...)
	var continues byte
	if h.continues {
		continues = 1
	}
	return binary.LittleEndian.AppendUint32(append(dst, byte(h.kind), continues), uint32(length))
}

// frames yields each header in data, with the bytes of that header and its piece.
func frames(data []byte) iter.Seq2[header, []byte] {
	return func(yield func(header, []byte) bool) {
		for len(data) >= headerSize {
			h := header{
				accountID: int64(binary.LittleEndian.Uint64(data)),
				request:   ledger.ID(data[8:24]),
				turn:      ledger.ID(data[24:40]),
				kind:      Kind(data[40]),
				continues: data[41] == 1,
			}
			end := min(headerSize+int(binary.LittleEndian.Uint32(data[42:])), len(data))
			if !yield(h, data[:end]) {
				return
			}
			data = data[end:]
		}
	}
}

// chunk is records waiting to be written, of any accounts.
type chunk struct {
	data   []byte
	opened time.Time
}

// A chunk has room to spare, so that one can take the compressed form of another.
var chunks = sync.Pool{New: func() any { return &chunk{data: make([]byte, 0, s2.MaxEncodedLen(chunkSize))} }}

func newChunk(now time.Time) *chunk {
	c := chunks.Get().(*chunk)
	c.data, c.opened = c.data[:0], now
	return c
}

func (c *chunk) full() bool { return len(c.data)+headerSize >= chunkSize }

// add takes as much of piece as fits, and returns the rest.
func (c *chunk) add(h header, piece []byte) []byte {
	n := min(len(piece), chunkSize-len(c.data)-headerSize)
	c.data = append(h.append(c.data, n), piece[:n]...)
	return piece[n:]
}

// block is one account's part of a chunk.
type block struct {
	accountID int64
	opened    time.Time
	frames    [][]byte
	requests  map[ledger.ID]struct{}
	records   int64
	body      []byte // the frames, compressed
}

func (c *chunk) split() map[int64]*block {
	blocks := map[int64]*block{}
	for h, frame := range frames(c.data) {
		b := blocks[h.accountID]
		if b == nil {
			b = &block{accountID: h.accountID, opened: c.opened, requests: map[ledger.ID]struct{}{}}
			blocks[h.accountID] = b
		}
		b.frames = append(b.frames, frame)
		b.requests[h.request] = struct{}{}
		if !h.continues {
			b.records++
		}
	}
	return blocks
}
