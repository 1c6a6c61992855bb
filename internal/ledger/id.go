package ledger

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
)

// ID names a request or a turn. It is a version 7 UUID, so ids sort by time.
// The zero ID means none. An id is no secret: every lookup checks the account.
type ID [16]byte

// NewID returns an id for something that starts now.
func NewID() ID { return IDAt(time.Now()) }

// IDAt returns an id for something that starts at t.
func IDAt(t time.Time) ID {
	id := firstID(t)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64()>>2|1<<63)
	return id
}

// firstID sorts after every id from before t, and before the others.
func firstID(t time.Time) (id ID) {
	millis := uint64(max(t.UnixMilli(), 0))
	fraction := uint64(t.Nanosecond()%1e6) << 12 / 1e6
	binary.BigEndian.PutUint64(id[:8], millis<<16|7<<12|fraction)
	return id
}

// ParseID reads what [ID.String] wrote.
func ParseID(text string) (ID, error) {
	id, err := uuid.Parse(text)
	return ID(id), err
}

// IsZero reports whether id stands for none.
func (id ID) IsZero() bool { return id == ID{} }

// Time is when the id was made, to the millisecond.
func (id ID) Time() time.Time { return time.UnixMilli(int64(binary.BigEndian.Uint64(id[:8]) >> 16)) }

// Append writes the id in the usual form of a UUID.
func (id ID) Append(dst []byte) []byte {
	dst = append(hex.AppendEncode(dst, id[:4]), '-')
	dst = append(hex.AppendEncode(dst, id[4:6]), '-')
	dst = append(hex.AppendEncode(dst, id[6:8]), '-')
	dst = append(hex.AppendEncode(dst, id[8:10]), '-')
	return hex.AppendEncode(dst, id[10:])
}

func (id ID) String() string { return string(id.Append(make([]byte, 0, 36))) }

// MarshalJSON writes the id as a string, or null for none.
func (id ID) MarshalJSON() ([]byte, error) {
	if id.IsZero() {
		return []byte("null"), nil
	}
	return append(id.Append([]byte{'"'}), '"'), nil
}

// UnmarshalText reads what [ID.String] wrote.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// Scan reads a column that holds an id's bytes, or NULL.
func (id *ID) Scan(src any) error {
	bytes, _ := src.([]byte)
	*id = ID{}
	copy(id[:], bytes)
	return nil
}
