package requestlog

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

const (
	flushAfter   = 100 * time.Millisecond
	writeTimeout = 10 * time.Second

	// Roughly what the database needs beside a block's body, counted toward the size limit.
	blockOverhead   = 256
	requestOverhead = 96
)

func (l *Log) keepWriting(ctx context.Context) {
	var due <-chan time.Time
	for {
		select {
		case <-l.opened:
			due = time.After(flushAfter)
		case <-l.filled:
			l.write(context.WithoutCancel(ctx), 1)
		case <-due:
			l.Flush(context.WithoutCancel(ctx))
		case <-ctx.Done():
			return
		}
	}
}

// Flush returns once every record appended on this node is written, or counted as dropped.
func (l *Log) Flush(ctx context.Context) { l.write(ctx, 0) }

// write empties the queue, but for its last few chunks.
func (l *Log) write(ctx context.Context, leave int) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	n := max(len(l.queue)-leave, 0)
	taken := slices.Clone(l.queue[:n])
	l.queue = slices.Delete(l.queue, 0, n)
	l.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for group := range slices.Chunk(taken, 8) {
		blocks := compress(group)
		if err := l.insert(ctx, blocks); err != nil {
			var records int64
			for _, b := range blocks {
				records += b.records
			}
			l.dropped.Add(records)
			l.options.Logger.Warn("the request log lost records", "records", records, "error", err)
		}
	}
}

// compress turns chunks into blocks, and gives the chunks back to their pool.
func compress(group []*chunk) (blocks []*block) {
	scratch := newChunk(time.Time{})
	defer chunks.Put(scratch)
	for _, c := range group {
		parts := c.split()
		for _, b := range parts {
			plain := c.data
			if len(parts) > 1 {
				plain = slices.Concat(b.frames...)
			}
			b.body, b.frames = bytes.Clone(s2.Encode(scratch.data[:cap(scratch.data)], plain)), nil
			blocks = append(blocks, b)
		}
		chunks.Put(c)
	}
	return blocks
}

// exclusively runs fn while no other node is changing the log.
func (l *Log) exclusively(ctx context.Context, fn func(store.Tx) error) error {
	return l.db.Write(ctx, func(tx store.Tx) error {
		if err := tx.Serialize(ctx, "request log"); err != nil {
			return err
		}
		return fn(tx)
	})
}

func (l *Log) insert(ctx context.Context, blocks []*block) error {
	var total int64
	err := l.exclusively(ctx, func(tx store.Tx) error {
		var added int64
		for _, b := range blocks {
			// An opt-out commits and then takes the log's lock to erase. So either
			// this sees it, or its erasing comes later and takes this block too.
			err := l.main.Row(ctx, `SELECT 1 FROM accounts WHERE id = ? AND request_log AND opted_out_at < ?`,
				b.accountID, b.opened).Scan(new(int))
			if errors.Is(err, store.ErrNoRows) {
				continue
			} else if err != nil {
				return err
			}
			if err := b.insert(ctx, tx); err != nil {
				return err
			}
			added += b.size()
		}
		return tx.Row(ctx, `UPDATE log_size SET total = total + ? RETURNING total`, added).Scan(&total)
	})
	if err == nil && total > l.options.MaxBytes {
		l.report(ctx, l.shrink(ctx))
	}
	return err
}

func (b *block) size() int64 {
	return int64(len(b.body) + blockOverhead + requestOverhead*len(b.requests))
}

func (b *block) insert(ctx context.Context, tx store.Tx) error {
	var id int64
	err := tx.Row(ctx, `INSERT INTO log_blocks (account_id, created_at, size, body) VALUES (?, ?, ?, ?) RETURNING id`,
		b.accountID, b.opened, b.size(), b.body).Scan(&id)
	if err != nil {
		return err
	}
	sorted := slices.SortedFunc(maps.Keys(b.requests), func(x, y ledger.ID) int { return bytes.Compare(x[:], y[:]) })
	for requests := range slices.Chunk(sorted, 128) {
		args := make([]any, 0, 2*len(requests))
		for i := range requests {
			args = append(args, id, requests[i][:])
		}
		if _, err := tx.Exec(ctx, `INSERT INTO log_requests VALUES `+store.Placeholders(len(requests), 2), args...); err != nil {
			return err
		}
	}
	return nil
}
