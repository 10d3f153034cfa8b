CREATE TABLE zones (name TEXT PRIMARY KEY, fence INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE entities (
    zone TEXT NOT NULL, id INTEGER NOT NULL, checksum INTEGER, json TEXT NOT NULL, PRIMARY KEY (zone, id)
) STRICT, WITHOUT ROWID;
CREATE TABLE records (
    zone TEXT NOT NULL, key TEXT NOT NULL, holder INTEGER, overwritten INTEGER NOT NULL, checksum INTEGER, json TEXT NOT NULL,
    PRIMARY KEY (zone, key)
) STRICT;
CREATE TABLE mail (
    id INTEGER PRIMARY KEY AUTOINCREMENT, player TEXT NOT NULL, topic TEXT NOT NULL, checksum INTEGER, json TEXT NOT NULL
) STRICT;
CREATE INDEX mailboxes ON mail (player, topic);
CREATE TABLE writers (id INTEGER PRIMARY KEY, number INTEGER NOT NULL, stale TEXT NOT NULL) STRICT;

-- A board is in the order of (sort, number). A span counts the entries from its own pair up to the next span's.
CREATE TABLE scores (
    number INTEGER PRIMARY KEY, board TEXT NOT NULL, name TEXT NOT NULL, score REAL NOT NULL, sort REAL NOT NULL,
    UNIQUE (board, name)
) STRICT;
CREATE INDEX ranks ON scores (board, sort, number);
CREATE TABLE spans (
    board TEXT NOT NULL, sort REAL NOT NULL, number INTEGER NOT NULL, count INTEGER NOT NULL,
    PRIMARY KEY (board, sort, number)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER score_added AFTER INSERT ON scores BEGIN
    INSERT INTO spans VALUES (new.board, -1e300, 0, 0) ON CONFLICT DO NOTHING;
    UPDATE spans SET count = count + 1 WHERE (board, sort, number) = (
        SELECT board, sort, number FROM spans WHERE board = new.board AND (sort, number) <= (new.sort, new.number)
        ORDER BY sort DESC, number DESC LIMIT 1
    );
END;
CREATE TRIGGER score_removed AFTER DELETE ON scores BEGIN
    UPDATE spans SET count = count - 1 WHERE (board, sort, number) = (
        SELECT board, sort, number FROM spans WHERE board = old.board AND (sort, number) <= (old.sort, old.number)
        ORDER BY sort DESC, number DESC LIMIT 1
    );
END;
CREATE TRIGGER score_moved BEFORE UPDATE OF number, board, sort ON scores BEGIN
    SELECT raise(ABORT, 'delete the score and insert another, so that the ranks follow');
END;
CREATE TRIGGER span_split AFTER UPDATE ON spans WHEN new.count > 2048 BEGIN
    INSERT INTO spans SELECT new.board, sort, number, new.count - 1024 FROM (
        SELECT sort, number FROM scores WHERE board = new.board AND sort = new.sort AND number >= new.number
        UNION ALL SELECT sort, number FROM scores WHERE board = new.board AND sort > new.sort
        ORDER BY 1, 2 LIMIT 1 OFFSET 1024
    );
    UPDATE spans SET count = 1024 WHERE (board, sort, number) = (new.board, new.sort, new.number);
END;
CREATE TRIGGER span_merged AFTER UPDATE ON spans WHEN new.count < 512 AND new.sort > -1e300 BEGIN
    DELETE FROM spans WHERE (board, sort, number) = (new.board, new.sort, new.number);
    UPDATE spans SET count = count + new.count WHERE (board, sort, number) = (
        SELECT board, sort, number FROM spans WHERE board = new.board AND (sort, number) < (new.sort, new.number)
        ORDER BY sort DESC, number DESC LIMIT 1
    );
END;
