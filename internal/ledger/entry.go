package ledger

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
)

// Status is how an attempt ended.
type Status string

// The statuses.
const (
	OK          Status = "ok"
	Failed      Status = "failed"
	Timeout     Status = "timeout"
	Stopped     Status = "stopped"
	RateLimited Status = "rate_limited"
)

// A status is stored as its place here, so add new ones at the end.
var statuses = []Status{OK, Failed, Timeout, Stopped, RateLimited}

// Entry is one attempt: a model's turn on one route, or a tool call to one vendor.
//
// A plain request has an entry for each route tried. With server tools, each
// call is an entry under the request's id, and each turn has an id of its own
// with the request as its parent.
type Entry struct {
	RequestID, ParentID ID
	AccountID           int64
	KeyID               string
	At                  time.Time // when the attempt started; it decides the month
	Duration            time.Duration
	Surface             llm.Protocol

	RequestModel    string // as the client named it
	Provider, Model string // for a call, the vendor and the tool
	Tool            bool
	Status          Status
	HTTPStatus      int

	Usage             llm.Usage
	Searches, Fetches int64
	Cost, ToolFee     money.Nanos // Cost includes ToolFee
	Estimated         bool        // the provider gave no count of tokens
	Unpriced          bool        // the model has no known price, so Cost leaves its tokens out

	// Objects are the ids of things that the provider stored, for [Books.Owners]. They are not read back.
	Objects []string
	// Containers are those whose time the entry pays for. They are read back by [Books.Container].
	Containers []Container
}

// request is the id of the client's request.
func (e *Entry) request() ID { return cmp.Or(e.ParentID, e.RequestID) }

// Item is what the money went on: the model that the client named, or the tool.
func (e *Entry) Item() string {
	if e.Tool {
		return e.Model
	}
	return cmp.Or(e.RequestModel, e.Model)
}

const (
	maxText  = 256
	maxCount = 1 << 40
	maxCost  = 1_000_000 * money.Dollar
)

func (e *Entry) texts() [5]*string {
	return [...]*string{(*string)(&e.Surface), &e.RequestModel, &e.Provider, &e.Model, &e.Usage.ServiceTier}
}

func (e *Entry) counts() [11]*int64 {
	u := &e.Usage
	return [...]*int64{&u.Input, &u.CacheRead, &u.CacheWrite, &u.CacheWrite1h, &u.Output,
		&u.Reasoning, &u.AudioInput, &u.AudioOutput, &u.WebSearches, &e.Searches, &e.Fetches}
}

func (e *Entry) flags() [3]*bool { return [...]*bool{&e.Tool, &e.Estimated, &e.Unpriced} }

// normalize bounds what clients and providers can choose. An entry that the
// database refused would be retried for ever, and stop all those behind it.
func (e *Entry) normalize() {
	for _, text := range e.texts() {
		*text = storable(*text)
	}
	for _, count := range e.counts() {
		*count = min(max(*count, 0), maxCount)
	}
	e.Objects, e.Containers = slices.Clone(e.Objects), slices.Clone(e.Containers)
	for i, object := range e.Objects {
		e.Objects[i] = strings.Clone(object)
	}
	e.Cost = min(max(e.Cost, 0), maxCost)
	if !slices.Contains(statuses, e.Status) {
		e.Status = Failed
	}
	if e.At.IsZero() {
		e.At = e.RequestID.Time()
	}
	// An attempt that was refused outright is free at any price.
	e.Unpriced = e.Unpriced && (e.Status == OK || e.Usage.Prompt()+e.Usage.Output > 0)
}

// storable also copies text, which may point into a request's body or a reused buffer.
func storable(text string) string {
	text = strings.Clone(text[:min(len(text), maxText)])
	for i := range len(text) {
		if text[i] == 0 || text[i] >= 0x80 {
			return store.Text(text)
		}
	}
	return text
}

// appendDetail packs the fields that no query filters on: varints, then strings
// after their lengths. One column is several times cheaper to write than twenty.
// A later release may add fields at the end.
func (e *Entry) appendDetail(dst []byte) []byte {
	var flags int64
	for bit, flag := range e.flags() {
		if *flag {
			flags |= 1 << bit
		}
	}
	for _, n := range [...]int64{flags, e.Duration.Microseconds(), int64(e.HTTPStatus), int64(e.ToolFee)} {
		dst = binary.AppendVarint(dst, n)
	}
	for _, count := range e.counts() {
		dst = binary.AppendVarint(dst, *count)
	}
	for _, text := range e.texts() {
		dst = append(binary.AppendVarint(dst, int64(len(*text))), *text...)
	}
	return dst
}

// readDetail reports whether detail was whole.
func (e *Entry) readDetail(detail []byte) bool {
	whole := true
	next := func() int64 {
		n, size := binary.Varint(detail)
		whole = whole && size > 0
		detail = detail[max(size, 0):]
		return n
	}
	flags := next()
	for bit, flag := range e.flags() {
		*flag = flags&(1<<bit) != 0
	}
	e.Duration, e.HTTPStatus, e.ToolFee = time.Duration(next())*time.Microsecond, int(next()), money.Nanos(next())
	for _, count := range e.counts() {
		*count = next()
	}
	for _, text := range e.texts() {
		size := next()
		if size < 0 || size > int64(len(detail)) {
			return false
		}
		*text, detail = string(detail[:size]), detail[size:]
	}
	return whole
}

// row is an entry and its place among those of its request.
type row struct {
	Entry
	seq int64
}

const (
	entryWidth    = 10
	selectEntries = `SELECT account_id, request_id, seq, turn_id, started_at, key_id, status, cost, detail FROM entries `
)

// appendValues adds the row's columns, in the table's order.
func (r *row) appendValues(values []any, detail []byte) []any {
	var request, turn any
	if r.ParentID.IsZero() {
		request = r.RequestID[:]
	} else {
		request, turn = r.ParentID[:], r.RequestID[:]
	}
	return append(values, r.AccountID, request, r.seq, turn, r.At.UnixMicro(), r.KeyID, r.Item(),
		int64(slices.Index(statuses, r.Status)), int64(r.Cost), detail)
}

func scanRow(source store.Row) (*row, error) {
	r := new(row)
	var turn ID
	var status uint
	var detail []byte
	if err := source.Scan(&r.AccountID, &r.RequestID, &r.seq, &turn, &r.At, &r.KeyID, &status, &r.Cost, &detail); err != nil {
		return nil, err
	}
	if status >= uint(len(statuses)) || !r.readDetail(detail) {
		return nil, fmt.Errorf("an entry of request %s is damaged", r.RequestID)
	}
	r.Status = statuses[status]
	if !turn.IsZero() {
		r.RequestID, r.ParentID = turn, r.RequestID
	}
	return r, nil
}
