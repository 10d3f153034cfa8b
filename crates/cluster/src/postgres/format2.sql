CREATE TABLE worldcast.zones (name text COLLATE "C" PRIMARY KEY, fence bigint NOT NULL);
CREATE TABLE worldcast.entities (zone text COLLATE "C", id bigint, json text NOT NULL, PRIMARY KEY (zone, id));
CREATE TABLE worldcast.records (
    zone text COLLATE "C", key text COLLATE "C", holder bigint, overwritten boolean NOT NULL, json text NOT NULL,
    PRIMARY KEY (zone, key)
);
CREATE TABLE worldcast.mail (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    player text COLLATE "C" NOT NULL, topic text COLLATE "C" NOT NULL, json text NOT NULL
);
CREATE INDEX mailboxes ON worldcast.mail (player, topic, id);
CREATE TABLE worldcast.writers (id bigint PRIMARY KEY, number bigint NOT NULL, stale text NOT NULL);

-- A board is in the order of (sort, number). A span counts the entries from its own pair up to the next span's.
CREATE TABLE worldcast.scores (
    number bigint GENERATED ALWAYS AS IDENTITY, board text COLLATE "C", name text COLLATE "C",
    score float8 NOT NULL, sort float8 NOT NULL, PRIMARY KEY (board, name)
);
CREATE INDEX ranks ON worldcast.scores (board, sort, number);
CREATE TABLE worldcast.spans (
    board text COLLATE "C", sort float8, number bigint, count bigint NOT NULL, PRIMARY KEY (board, sort, number)
);

-- Writers of scores take turns, under a lock whose number spells "WCSB".
CREATE FUNCTION worldcast.lock_boards() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1464030018)';

-- It runs before each row changes, so the counts are right for the rows that it can see.
CREATE FUNCTION worldcast.count_score() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off AS $$
DECLARE
    entry worldcast.scores := coalesce(new, old);
    span worldcast.spans;
BEGIN
    IF tg_op = 'UPDATE' THEN
        RAISE 'delete the score and insert another, so that the ranks follow';
    END IF;
    PERFORM worldcast.lock_boards();
    LOOP
        SELECT * INTO span FROM worldcast.spans s WHERE s.board = entry.board AND (s.sort, s.number) <= (entry.sort, entry.number)
        ORDER BY s.sort DESC, s.number DESC LIMIT 1;
        IF NOT found THEN
            INSERT INTO worldcast.spans VALUES (entry.board, -1e300, 0, 0);
        ELSIF span.count > 2048 THEN
            INSERT INTO worldcast.spans SELECT s.board, s.sort, s.number, span.count - 1024 FROM worldcast.scores s
            WHERE s.board = span.board AND (s.sort, s.number) >= (span.sort, span.number)
            ORDER BY s.sort, s.number LIMIT 1 OFFSET 1024;
            UPDATE worldcast.spans SET count = 1024 WHERE (board, sort, number) = (span.board, span.sort, span.number);
        ELSIF span.count < 512 AND span.sort > -1e300 THEN
            DELETE FROM worldcast.spans WHERE (board, sort, number) = (span.board, span.sort, span.number);
            UPDATE worldcast.spans SET count = count + span.count WHERE (board, sort, number) = (
                SELECT s.board, s.sort, s.number FROM worldcast.spans s
                WHERE s.board = span.board AND (s.sort, s.number) < (span.sort, span.number)
                ORDER BY s.sort DESC, s.number DESC LIMIT 1
            );
        ELSE
            UPDATE worldcast.spans SET count = count + CASE tg_op WHEN 'INSERT' THEN 1 ELSE -1 END
            WHERE (board, sort, number) = (span.board, span.sort, span.number);
            RETURN entry;
        END IF;
    END LOOP;
END $$;
CREATE TRIGGER count_score BEFORE INSERT OR DELETE OR UPDATE OF number, board, sort ON worldcast.scores
FOR EACH ROW EXECUTE FUNCTION worldcast.count_score();

CREATE FUNCTION worldcast.change_score(on_board text, of_name text, action text, given float8, direction float8)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    was float8 := (SELECT score FROM worldcast.scores WHERE board = on_board AND name = of_name);
    becomes float8 := CASE action
        WHEN 'keep_best' THEN CASE WHEN was * direction <= given * direction THEN was ELSE given END
        WHEN 'set' THEN given
        WHEN 'add' THEN greatest(-9007199254740991, least(9007199254740991, coalesce(was, 0) + given))
    END;
BEGIN
    IF becomes IS DISTINCT FROM was THEN
        DELETE FROM worldcast.scores WHERE board = on_board AND name = of_name;
        INSERT INTO worldcast.scores (board, name, score, sort)
        SELECT on_board, of_name, becomes, becomes * direction WHERE becomes IS NOT NULL;
    END IF;
END $$;

-- Makes the writes of one bundle, with no check of its fences.
CREATE FUNCTION worldcast.write_bundle(bundle jsonb) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    change record;
BEGIN
    INSERT INTO worldcast.sections
    SELECT * FROM jsonb_to_recordset(bundle -> 'sections') AS s (player text, name text, version bigint, json text)
    ON CONFLICT (player, name) DO UPDATE SET version = excluded.version, json = excluded.json;
    IF bundle ? 'ledger' THEN
        INSERT INTO worldcast.ledger SELECT * FROM jsonb_to_recordset(bundle -> 'ledger')
        AS e (player text, fence bigint, number bigint, time bigint, amount bigint, reason text) ON CONFLICT DO NOTHING;
    END IF;
    IF bundle ? 'received' THEN
        DELETE FROM worldcast.mail WHERE id = ANY (array(SELECT jsonb_array_elements_text(bundle -> 'received')::bigint));
    END IF;
    FOR change IN SELECT * FROM jsonb_to_recordset(bundle -> 'zones') AS z (name text, entities jsonb, deleted bigint[]) LOOP
        DELETE FROM worldcast.entities WHERE zone = change.name AND id = ANY (change.deleted);
        INSERT INTO worldcast.entities SELECT change.name, key::bigint, value FROM jsonb_each_text(change.entities)
        ON CONFLICT (zone, id) DO UPDATE SET json = excluded.json;
    END LOOP;
    FOR change IN SELECT * FROM jsonb_to_recordset(bundle -> 'records') AS r (zone text, key text, holder bigint, json text)
        WHERE r.json IS NOT NULL
    LOOP
        INSERT INTO worldcast.records AS r VALUES (change.zone, change.key, NULL, true, change.json)
        ON CONFLICT (zone, key) DO UPDATE SET json = excluded.json, overwritten = change.holder IS NULL
        WHERE change.holder IS NULL OR NOT r.overwritten;
        DELETE FROM worldcast.records WHERE zone = change.zone AND key = change.key AND holder IS NULL AND json = 'null';
    END LOOP;
    IF bundle ? 'letters' THEN
        INSERT INTO worldcast.mail (player, topic, json) SELECT l.player, l.topic, l.json
        FROM ROWS FROM (jsonb_to_recordset(bundle -> 'letters') AS (player text, topic text, json text))
        WITH ORDINALITY l (player, topic, json, place) ORDER BY l.place;
    END IF;
    IF bundle ? 'scores' THEN
        PERFORM worldcast.lock_boards();
    END IF;
    FOR change IN SELECT * FROM jsonb_to_recordset(bundle -> 'scores')
        AS c (board text, name text, action text, score float8, sign float8)
    LOOP
        PERFORM worldcast.change_score(change.board, change.name, change.action, change.score, change.sign);
    END LOOP;
END $$;

-- Makes each bundle whose fences and locks hold, and returns those that it did not make. A commit that comes again gets
-- its first answer.
CREATE FUNCTION worldcast.commit_bundles(writer bigint, latest bigint, new_stamp bigint, bundles jsonb, unlock jsonb)
RETURNS text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    answer jsonb := '[]';
    bundle jsonb;
    place bigint;
    stale_players jsonb;
BEGIN
    INSERT INTO worldcast.writers AS w VALUES (writer, latest, '[]')
    ON CONFLICT (id) DO UPDATE SET number = latest WHERE w.number < latest;
    IF NOT found THEN
        RETURN (SELECT stale FROM worldcast.writers WHERE id = writer);
    END IF;
    -- Every host takes these locks in the same order, and before that of the boards.
    PERFORM FROM worldcast.players WHERE name = ANY (array(SELECT jsonb_path_query(bundles, '$[*].players[*].name') #>> '{}'))
    ORDER BY name FOR UPDATE;
    PERFORM FROM worldcast.zones WHERE name = ANY (array(SELECT jsonb_path_query(bundles, '$[*].zones[*].name') #>> '{}'))
    ORDER BY name FOR UPDATE;
    PERFORM FROM worldcast.records WHERE (zone, key) IN (
        SELECT * FROM jsonb_to_recordset(jsonb_path_query_array(bundles, '$[*].records[*]') || unlock) AS r (zone text, key text)
    ) ORDER BY zone, key FOR UPDATE;
    FOR bundle, place IN SELECT * FROM jsonb_array_elements(bundles) WITH ORDINALITY LOOP
        SELECT jsonb_agg(w.name) INTO stale_players FROM jsonb_to_recordset(bundle -> 'players') AS w (name text, fence bigint)
        WHERE w.fence IS DISTINCT FROM (SELECT p.fence FROM worldcast.players p WHERE p.name = w.name);
        IF stale_players IS NOT NULL OR EXISTS (
            SELECT FROM jsonb_to_recordset(bundle -> 'zones') AS w (name text, fence bigint)
            WHERE w.fence IS DISTINCT FROM (SELECT z.fence FROM worldcast.zones z WHERE z.name = w.name)
        ) OR EXISTS (
            SELECT FROM jsonb_to_recordset(bundle -> 'records') AS w (zone text, key text, holder bigint)
            WHERE w.holder IS NOT NULL
            AND w.holder IS DISTINCT FROM (SELECT r.holder FROM worldcast.records r WHERE r.zone = w.zone AND r.key = w.key)
        ) THEN
            answer := answer || jsonb_build_object('bundle', place - 1, 'players', coalesce(stale_players, '[]'));
        ELSE
            UPDATE worldcast.players SET stamp = new_stamp
            WHERE name = ANY (array(SELECT jsonb_array_elements(bundle -> 'players') ->> 'name'));
            PERFORM worldcast.write_bundle(bundle);
        END IF;
    END LOOP;
    DELETE FROM worldcast.records r USING jsonb_to_recordset(unlock) AS u (zone text, key text, holder bigint)
    WHERE (r.zone, r.key, r.holder) = (u.zone, u.key, u.holder) AND r.json = 'null';
    UPDATE worldcast.records r SET holder = NULL FROM jsonb_to_recordset(unlock) AS u (zone text, key text, holder bigint)
    WHERE (r.zone, r.key, r.holder) = (u.zone, u.key, u.holder);
    UPDATE worldcast.writers SET stale = answer::text WHERE id = writer AND stale <> answer::text;
    RETURN answer::text;
END $$;

-- Gives a record to a holder if it is free, or is the dead one's. Returns who has it then, and its JSON if that is this
-- holder. One that another has costs no write.
CREATE FUNCTION worldcast.lock_record(in_zone text, of_key text, wanting bigint, dead bigint, OUT has bigint, OUT body text)
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    LOOP
        SELECT holder INTO has FROM worldcast.records WHERE zone = in_zone AND key = of_key;
        EXIT WHEN has <> wanting AND has IS DISTINCT FROM dead;
        INSERT INTO worldcast.records AS r VALUES (in_zone, of_key, wanting, false, 'null')
        ON CONFLICT (zone, key) DO UPDATE SET holder = wanting, overwritten = false
        WHERE r.holder IS NULL OR r.holder IN (wanting, dead)
        RETURNING r.holder, r.json INTO has, body;
        EXIT WHEN found;
    END LOOP;
END $$
