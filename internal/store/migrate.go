package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
)

// A migration is written once for both engines. Each engine fills in {serial},
// {bytes} and {clustered}, and only PostgreSQL runs a line that starts with {postgres}.
//
//go:embed migrations
var migrations embed.FS

// The folders under migrations. A file's place in its folder is its version.
const (
	mainSchema = "main"
	logSchema  = "log"
)

// migrated returns db with the schema up to date, or closes it.
func (db *DB) migrated(ctx context.Context, schema string) (*DB, error) {
	if err := db.migrate(ctx, schema); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", db, err), db.Close())
	}
	return db, nil
}

func (db *DB) migrate(ctx context.Context, schema string) error {
	files, err := fs.Glob(migrations, "migrations/"+schema+"/*.sql")
	if err != nil {
		return err
	}
	const current = `SELECT coalesce(max(version), 0) FROM schema_migrations WHERE name = ?`
	var version int
	if db.Row(ctx, current, schema).Scan(&version) == nil && version == len(files) {
		return nil // without waiting for a busy gateway's write lock
	}
	return db.Write(ctx, func(tx Tx) error {
		if err := tx.Serialize(ctx, "migrations"); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `CREATE TABLE IF NOT EXISTS schema_migrations
			(name TEXT NOT NULL, version BIGINT NOT NULL, PRIMARY KEY (name, version))`)
		if err != nil {
			return err
		}
		if err := tx.Row(ctx, current, schema).Scan(&version); err != nil {
			return err
		}
		if version > len(files) {
			return fmt.Errorf("it was written by a newer toolgate (schema version %d; this one knows up to %d): "+
				"upgrade toolgate, or restore a backup", version, len(files))
		}
		for ; version < len(files); version++ {
			if err := apply(ctx, tx, files[version]); err != nil {
				return fmt.Errorf("%s: %w", files[version], err)
			}
			if _, err := tx.Exec(ctx, `INSERT INTO schema_migrations VALUES (?, ?)`, schema, version+1); err != nil {
				return err
			}
		}
		return nil
	})
}

func apply(ctx context.Context, tx Tx, file string) error {
	text, err := migrations.ReadFile(file)
	if err != nil {
		return err
	}
	_, err = tx.conn.ExecContext(ctx, tx.engine.schema(string(text)))
	return err
}
