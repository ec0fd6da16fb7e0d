CREATE TABLE writes (
	seq            INTEGER PRIMARY KEY AUTOINCREMENT, -- the order in which writes were made
	user           TEXT NOT NULL,
	id             TEXT NOT NULL,
	entity         TEXT NOT NULL,
	type           TEXT NOT NULL,
	entity_version INTEGER,
	meta           TEXT NOT NULL,
	created_at     INTEGER NOT NULL,           -- Unix milliseconds
	digest         BLOB NOT NULL,
	route          BLOB,                       -- JSON, fixed before the first attempt

	status         TEXT NOT NULL DEFAULT 'pending',
	ready          INTEGER NOT NULL DEFAULT 0, -- first of its entity, with its dependencies sent
	attempts       INTEGER NOT NULL DEFAULT 0,
	departures     INTEGER NOT NULL DEFAULT 0, -- attempts that may have reached the server
	last_error     TEXT NOT NULL DEFAULT '',
	reply          BLOB,                       -- JSON: the receipt or the conflict
	sent_order     INTEGER,

	-- Nanoseconds on the lease holder's monotonic clock.
	due            INTEGER NOT NULL DEFAULT 0,
	earliest       INTEGER NOT NULL DEFAULT 0, -- what due becomes when the link is seen to be back
	-- The last Retry-After, for the next holder: nanoseconds, from Unix milliseconds.
	retry_after    INTEGER NOT NULL DEFAULT 0,
	failed_at      INTEGER NOT NULL DEFAULT 0,

	payload        BLOB,

	UNIQUE (user, id),
	CHECK (status != 'in-flight' OR ready)
) STRICT;
CREATE INDEX lanes ON writes (user, entity, seq) WHERE status != 'sent';
CREATE INDEX sendable ON writes (user, due, seq) WHERE status = 'pending' AND ready;
CREATE INDEX sent ON writes (sent_order) WHERE status = 'sent';

-- A row lasts until its parent is sent or removed.
CREATE TABLE dependencies (
	child  INTEGER NOT NULL,
	parent INTEGER NOT NULL,
	PRIMARY KEY (child, parent)
) STRICT, WITHOUT ROWID;
CREATE INDEX dependents ON dependencies (parent);

-- Unbroken runs of the versions that this store's own writes produced.
CREATE TABLE own_versions (
	user       TEXT NOT NULL,
	entity     TEXT NOT NULL,
	high       INTEGER NOT NULL,
	low        INTEGER NOT NULL,
	sent_order INTEGER NOT NULL,
	PRIMARY KEY (user, entity, high)
) STRICT, WITHOUT ROWID;

CREATE TABLE leases (user TEXT PRIMARY KEY, holder TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- How many of a retired generation's commits its successor inherited.
CREATE TABLE retired (generation INTEGER PRIMARY KEY, commits INTEGER NOT NULL) STRICT;

CREATE TABLE totals (commits INTEGER NOT NULL, bytes INTEGER NOT NULL, sent INTEGER NOT NULL) STRICT;
INSERT INTO totals VALUES (0, 0, 0);
CREATE TRIGGER added AFTER INSERT ON writes BEGIN
	UPDATE totals SET bytes = bytes + length(new.payload);
END;
CREATE TRIGGER resized AFTER UPDATE OF payload ON writes BEGIN
	UPDATE totals SET bytes = bytes + ifnull(length(new.payload), 0) - ifnull(length(old.payload), 0);
END;
CREATE TRIGGER removed AFTER DELETE ON writes WHEN old.payload NOT NULL BEGIN
	UPDATE totals SET bytes = bytes - length(old.payload);
END;
