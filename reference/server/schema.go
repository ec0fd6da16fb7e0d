package server

import (
	"time"

	"github.com/deadzone/deadzone/reference/store"
)

// migrations are only ever appended to. Times are Unix milliseconds.
func migrations(db *store.DB) []string {
	serial := db.Dialect("INTEGER PRIMARY KEY", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY")
	return []string{`
CREATE TABLE entities (
	entity          TEXT PRIMARY KEY,
	version         BIGINT NOT NULL DEFAULT 0,
	deleted_version BIGINT NOT NULL DEFAULT 0, -- the delete that stands, or 0
	updated_by      TEXT NOT NULL DEFAULT '',
	updated_at      BIGINT NOT NULL DEFAULT 0
);
CREATE TABLE fields (
	entity  TEXT NOT NULL,
	name    TEXT NOT NULL,
	version BIGINT NOT NULL, -- the write that last changed the value
	value   TEXT NOT NULL,   -- canonical JSON
	PRIMARY KEY (entity, name)
);
CREATE TABLE mutations (
	seq      ` + serial + `,
	id       TEXT NOT NULL UNIQUE,
	owner    TEXT NOT NULL,
	entity   TEXT NOT NULL,
	version  BIGINT NOT NULL,
	type     TEXT NOT NULL,
	receipt  TEXT NOT NULL,
	saved_at BIGINT NOT NULL,
	content  BYTEA, -- digest of the request, for a write with a natural key
	payload  TEXT NOT NULL,
	UNIQUE (entity, version)
);
CREATE INDEX mutations_by_owner ON mutations (owner, seq);
CREATE TABLE conflicts (
	id         TEXT PRIMARY KEY,
	owner      TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	entity     TEXT NOT NULL,
	record_id  TEXT NOT NULL, -- what the losing write is saved as, if promoted
	promoted   BIGINT NOT NULL DEFAULT 0, -- the version that it became
	document   TEXT NOT NULL,
	request    BYTEA NOT NULL
);
CREATE INDEX conflicts_by_owner ON conflicts (owner, created_at);
CREATE TABLE notifications (
	seq           ` + db.Dialect("INTEGER", "BIGINT") + ` PRIMARY KEY, -- of the mutation
	state         TEXT NOT NULL,
	pending_until BIGINT NOT NULL, -- shown as pending until then, whatever the state
	due_at        BIGINT,          -- when to send; NULL for never
	attempts      INTEGER NOT NULL DEFAULT 0,
	detail        TEXT NOT NULL DEFAULT ''
);
CREATE INDEX notifications_due ON notifications (due_at, seq) WHERE due_at IS NOT NULL`,
	}
}

func fromMillis(millis int64) time.Time { return time.UnixMilli(millis).UTC() }

// scanner is a row of a query, from a transaction or not.
type scanner interface{ Scan(dest ...any) error }
