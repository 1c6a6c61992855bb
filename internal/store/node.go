package store

import "time"

// pipeTimeout bounds each wait of a [Pipe] for a lock or for the server.
const pipeTimeout = 4 * time.Second

// Pipe is a connection for one goroutine that writes all the time. Statements
// stay prepared, and on PostgreSQL travel together, so they may not run until
// Flush or Commit. The first error rolls the transaction back, skips the rest
// and is reported there; the next Begin reconnects if it must.
//
// Arguments must be nil, int64, bool, []byte or a string that [Text] would not
// change. They must stay untouched until Flush or Commit.
type Pipe interface {
	// Begin starts a transaction. Only a durable one waits for the disk.
	Begin(durable bool)
	// Lock keeps other writers from the rows of a SELECT until the transaction ends.
	Lock(query string, args ...any)
	// Query passes each row, whose columns must be integers, to each.
	Query(each func(row []int64), query string, args ...any)
	Exec(query string, args ...any)
	// Insert adds rows, given as the values of one after another, to a table.
	Insert(table string, columns int, values []any)
	Flush() error
	// Commit ends the transaction. After an error it may or may not have been committed.
	Commit() error
	Close()
}

// Pipe returns a new pipe, which connects at its first Begin.
func (db *DB) Pipe() Pipe { return db.engine.pipe() }

// Presence is a lock that shows other processes that a node is running. The
// system frees it when the process dies. It is for one goroutine.
type Presence interface {
	// Claim takes the lock unless it is still held, and returns the time at which
	// the database server started. If the lock is lost, as it is when the server
	// stops, lost is called from another goroutine.
	Claim(lost func(error)) (epoch int64, err error)
	// Absent reports whether nobody holds another node's lock.
	Absent(id int64) (bool, error)
	Close()
}

// Presence returns the lock of the node with this id, not yet claimed.
func (db *DB) Presence(id int64) Presence { return db.engine.presence(id) }
