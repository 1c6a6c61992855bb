package store

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/jackc/pgx/v5"
)

// postgresPipe sends everything up to a Flush in one round trip.
type postgresPipe struct {
	engine *postgresEngine
	conn   *pgx.Conn
	bound  map[string]string
	batch  *pgx.Batch
}

func (e *postgresEngine) pipe() Pipe { return &postgresPipe{engine: e, bound: map[string]string{}} }

func (p *postgresPipe) queue(query string, args []any) *pgx.QueuedQuery {
	if p.bound[query] == "" {
		p.bound[query] = p.engine.bind(query)
	}
	return p.batch.Queue(p.bound[query], slices.Clone(args)...)
}

func (p *postgresPipe) Begin(durable bool) {
	p.batch = &pgx.Batch{}
	p.Exec(`BEGIN`)
	if !durable {
		p.Exec(`SET LOCAL synchronous_commit = off`)
	}
}

func (p *postgresPipe) Exec(query string, args ...any) { p.queue(query, args) }
func (p *postgresPipe) Lock(query string, args ...any) { p.queue(query+p.engine.forUpdate(), args) }

func (p *postgresPipe) Insert(table string, columns int, values []any) {
	for len(values) > 0 {
		// Powers of two keep the prepared statements few.
		rows := min(64, 1<<(bits.Len(uint(len(values)/columns))-1))
		p.queue("INSERT INTO "+table+" VALUES "+Placeholders(rows, columns), values[:rows*columns])
		values = values[rows*columns:]
	}
}

func (p *postgresPipe) Query(each func([]int64), query string, args ...any) {
	p.queue(query, args).Query(func(rows pgx.Rows) error {
		// The rows of a query that failed have no fields to ask for.
		if err := rows.Err(); err != nil {
			return err
		}
		row := make([]int64, len(rows.FieldDescriptions()))
		cells := make([]any, len(row))
		for i := range row {
			cells[i] = &row[i]
		}
		_, err := pgx.ForEachRow(rows, cells, func() error {
			each(row)
			return nil
		})
		return err
	})
}

func (p *postgresPipe) Flush() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), pipeTimeout)
	defer cancel()
	if p.conn == nil {
		if p.conn, err = p.engine.connect(ctx); err != nil {
			return failure(ctx, err)
		}
	}
	if err = p.conn.SendBatch(ctx, p.batch).Close(); err != nil {
		p.Close() // which rolls back
	}
	p.batch = &pgx.Batch{}
	return failure(ctx, err)
}

func (p *postgresPipe) Commit() error {
	p.Exec(`COMMIT`)
	return p.Flush()
}

func (p *postgresPipe) Close() {
	if p.conn != nil {
		hangUp(p.conn)
		p.conn = nil
	}
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), pipeTimeout)
	defer cancel()
	_ = conn.Close(ctx)
}

// advisoryLock shows a node's presence by a lock on a connection that does
// nothing else, and so notices at once when the server goes away.
type advisoryLock struct {
	engine *postgresEngine
	id     int64
	epoch  int64
	stop   context.CancelFunc
	ended  chan struct{} // nil before the first claim
}

func (e *postgresEngine) presence(id int64) Presence { return &advisoryLock{engine: e, id: id} }

func (p *advisoryLock) Claim(lost func(error)) (int64, error) {
	if p.ended != nil {
		select {
		case <-p.ended:
			p.stop()
		default:
			return p.epoch, nil
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), pipeTimeout)
	defer cancel()
	conn, err := p.engine.connect(ctx)
	if err != nil {
		return 0, failure(ctx, err)
	}
	// The lock is shared, since the server may not yet have noticed that its last holder is gone.
	err = conn.QueryRow(ctx, `SELECT (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint
		FROM pg_advisory_lock_shared($1)`, p.id).Scan(&p.epoch)
	if err != nil {
		hangUp(conn)
		return 0, failure(ctx, err)
	}
	watching, stop := context.WithCancel(context.Background())
	ended := make(chan struct{})
	p.stop, p.ended = stop, ended
	go func() {
		_, err := conn.WaitForNotification(watching) // none ever comes
		hangUp(conn)
		close(ended)
		if !errors.Is(err, context.Canceled) {
			lost(failure(watching, err))
		}
	}()
	return p.epoch, nil
}

func (p *advisoryLock) Absent(id int64) (absent bool, err error) {
	err = Reader{engine: p.engine, conn: p.engine.pool}.
		Row(context.Background(), `SELECT pg_try_advisory_xact_lock(?)`, id).Scan(&absent)
	return absent, err
}

func (p *advisoryLock) Close() {
	if p.ended != nil {
		p.stop()
		<-p.ended
	}
}
