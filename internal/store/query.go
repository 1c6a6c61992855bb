package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"
	"time"
)

// Reader runs queries, each within a time limit. A time.Time, as an argument or
// a destination, is a column of microseconds; a **time.Time is one that may be NULL.
type Reader struct {
	engine engine
	conn   interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

// Row is one row of a result.
type Row interface {
	Scan(dest ...any) error
}

type scanFunc func(dest ...any) error

func (f scanFunc) Scan(dest ...any) error { return f(dest...) }

// Row runs a query for at most one row when its result is scanned.
func (r Reader) Row(ctx context.Context, query string, args ...any) Row {
	return scanFunc(func(dest ...any) error {
		missing := ErrNoRows
		err := r.each(ctx, rowTimeout, query, args, func(row Row) error {
			missing = nil
			return row.Scan(dest...)
		})
		if err != nil {
			return err
		}
		return missing
	})
}

// All runs a query and returns what scan makes of each row. The slice is never nil.
func All[T any](ctx context.Context, r Reader, scan func(Row) (T, error), query string, args ...any) ([]T, error) {
	all := []T{}
	err := r.each(ctx, workTimeout, query, args, func(row Row) error {
		one, err := scan(row)
		all = append(all, one)
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// Column is the scan function of [All] for a query of one column.
func Column[T any](row Row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

func (r Reader) each(ctx context.Context, limit time.Duration, query string, args []any, fn func(Row) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	rows, err := r.conn.QueryContext(limited, r.engine.bind(query), values(args)...)
	if err != nil {
		return failure(ctx, err)
	}
	defer rows.Close()
	row := scanFunc(func(dest ...any) error {
		for i, d := range dest {
			switch d.(type) {
			case *time.Time, **time.Time:
				dest[i] = micros{d}
			}
		}
		return failure(ctx, rows.Scan(dest...))
	})
	for rows.Next() {
		if err := fn(row); err != nil {
			return err
		}
	}
	return failure(ctx, rows.Err())
}

// Tx is a transaction that writes.
type Tx struct{ Reader }

// Exec runs a statement and counts the rows that it changed.
func (tx Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := tx.conn.ExecContext(ctx, tx.engine.bind(query), values(args)...)
	if err != nil {
		return 0, failure(ctx, err)
	}
	changed, err := result.RowsAffected()
	return changed, failure(ctx, err)
}

// LockRow is [Reader.Row] that also keeps other writers from the row until the transaction ends.
func (tx Tx) LockRow(ctx context.Context, query string, args ...any) Row {
	return tx.Row(ctx, query+tx.engine.forUpdate(), args...)
}

// Serialize waits until no other transaction, on any node, is past a Serialize of the same name.
func (tx Tx) Serialize(ctx context.Context, name string) error {
	return tx.engine.serialize(ctx, tx, name)
}

// Text returns s in a form that both engines store: valid UTF-8 with no NUL.
func Text(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// Placeholders returns the VALUES list of an INSERT: "(?,?),(?,?)".
func Placeholders(rows, columns int) string {
	row := ",(?" + strings.Repeat(",?", columns-1) + ")"
	return strings.Repeat(row, rows)[1:]
}

func values(args []any) []any {
	converted := make([]any, len(args))
	for i, arg := range args {
		if plain, err := driver.DefaultParameterConverter.ConvertValue(arg); err == nil {
			arg = plain
		}
		switch v := arg.(type) {
		case time.Time:
			arg = v.UnixMicro()
		case string:
			arg = Text(v)
		}
		converted[i] = arg
	}
	return converted
}

type micros struct{ dest any }

func (m micros) Scan(src any) error {
	var n sql.NullInt64
	if err := n.Scan(src); err != nil || !n.Valid {
		return err
	}
	t := time.UnixMicro(n.Int64).UTC()
	switch dest := m.dest.(type) {
	case *time.Time:
		*dest = t
	case **time.Time:
		*dest = &t
	}
	return nil
}
