package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
)

// sqlitePipe talks to the driver directly: database/sql would add a goroutine
// to each transaction and several allocations to each argument.
type sqlitePipe struct {
	engine     *sqliteEngine
	conn       driver.Conn
	statements map[string]statement
	inserts    map[insertShape]string
	durable    bool
	args       []driver.NamedValue
	err        error
}

type insertShape struct {
	table string
	rows  int
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (e *sqliteEngine) pipe() Pipe {
	return &sqlitePipe{engine: e, statements: map[string]statement{}, inserts: map[insertShape]string{}}
}

func (p *sqlitePipe) Begin(durable bool) {
	p.err = whileBusy(context.Background(), pipeTimeout, func() (err error) {
		if p.conn == nil {
			if p.conn, err = p.engine.writer.Driver().Open(p.engine.writerDSN); err != nil {
				p.conn = nil
				return err
			}
			p.durable = true
		}
		if durable != p.durable {
			// In WAL mode, NORMAL risks only the latest commits, and only to a power cut.
			pragma := `PRAGMA synchronous = NORMAL`
			if durable {
				pragma = `PRAGMA synchronous = FULL`
			}
			if _, err := p.conn.(driver.ExecerContext).ExecContext(context.Background(), pragma, nil); err != nil {
				return err
			}
			p.durable = durable
		}
		p.err = nil
		p.Exec(`BEGIN IMMEDIATE`)
		return p.err
	})
}

func (p *sqlitePipe) Lock(string, ...any) {}

// prepare returns nil once the transaction has failed.
func (p *sqlitePipe) prepare(query string, args []any) statement {
	if p.err != nil {
		return nil
	}
	p.args = p.args[:0]
	for i, arg := range args {
		p.args = append(p.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	if p.statements[query] == nil {
		prepared, err := p.conn.Prepare(query)
		if p.err = err; err != nil {
			return nil
		}
		p.statements[query] = prepared.(statement)
	}
	return p.statements[query]
}

func (p *sqlitePipe) Exec(query string, args ...any) {
	if s := p.prepare(query, args); s != nil {
		_, p.err = s.ExecContext(context.Background(), p.args)
	}
}

func (p *sqlitePipe) Insert(table string, columns int, values []any) {
	for _, rows := range [...]int{16, 4, 1} {
		shape, width := insertShape{table, rows}, rows*columns
		if p.inserts[shape] == "" {
			// A failure ends the transaction anyway, and OR FAIL spares the statement a journal of its own.
			p.inserts[shape] = "INSERT OR FAIL INTO " + table + " VALUES " + Placeholders(rows, columns)
		}
		for query := p.inserts[shape]; len(values) >= width; values = values[width:] {
			p.Exec(query, values[:width]...)
		}
	}
}

func (p *sqlitePipe) Query(each func([]int64), query string, args ...any) {
	s := p.prepare(query, args)
	if s == nil {
		return
	}
	rows, err := s.QueryContext(context.Background(), p.args)
	if p.err = err; err != nil {
		return
	}
	p.err = errors.Join(readIntegers(rows, each), rows.Close())
}

func readIntegers(rows driver.Rows, each func([]int64)) error {
	cells := make([]driver.Value, len(rows.Columns()))
	row := make([]int64, len(cells))
	for {
		if err := rows.Next(cells); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, cell := range cells {
			var ok bool
			if row[i], ok = cell.(int64); !ok {
				return fmt.Errorf("column %s is not an integer", rows.Columns()[i])
			}
		}
		each(row)
	}
}

func (p *sqlitePipe) Flush() error {
	if p.err != nil {
		p.Close() // which rolls back
	}
	return failure(context.Background(), p.err)
}

func (p *sqlitePipe) Commit() error {
	p.Exec(`COMMIT`)
	return p.Flush()
}

func (p *sqlitePipe) Close() {
	for _, s := range p.statements {
		_ = s.Close()
	}
	clear(p.statements)
	if p.conn != nil {
		_ = p.conn.Close()
		p.conn = nil
	}
}
