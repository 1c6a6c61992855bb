package requestlog

import (
	"context"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

// Transcript is what is kept of one request of a client.
type Transcript struct {
	Turns  []Turn
	Answer []byte
}

// Turn is one exchange with a provider. A turn that tried several routes has one for each.
type Turn struct {
	ID                ledger.ID
	Request, Response []byte
}

// Read returns what is kept of one of the account's requests, which may be nothing.
func (l *Log) Read(ctx context.Context, accountID int64, request ledger.ID) (*Transcript, error) {
	l.Flush(context.WithoutCancel(ctx))
	transcript := new(Transcript)
	_, err := store.All(ctx, l.db.Reader, func(row store.Row) (id int64, err error) {
		var body []byte
		if err := row.Scan(&id, &body); err != nil {
			return id, err
		}
		if body, err = s2.Decode(nil, body); err != nil {
			return id, fmt.Errorf("block %d of the request log: %w", id, err)
		}
		for h, frame := range frames(body) {
			if h.request == request {
				transcript.add(h, frame[headerSize:])
			}
		}
		return id, nil
	}, `SELECT b.id, b.body FROM log_requests r JOIN log_blocks b ON b.id = r.block_id
		WHERE r.request_id = ? AND b.account_id = ? AND b.created_at >= ? ORDER BY r.block_id`, request[:], accountID, l.oldest())
	if err != nil {
		return nil, err
	}
	return transcript, nil
}

// add relies on a request's turns coming one after another.
func (t *Transcript) add(h header, piece []byte) {
	if h.kind == Answer {
		t.Answer = append(t.Answer, piece...)
		return
	}
	if n := len(t.Turns); n == 0 || t.Turns[n-1].ID != h.turn || h.kind == Request && !h.continues {
		t.Turns = append(t.Turns, Turn{ID: h.turn})
	}
	if turn := &t.Turns[len(t.Turns)-1]; h.kind == Request {
		turn.Request = append(turn.Request, piece...)
	} else {
		turn.Response = append(turn.Response, piece...)
	}
}
