SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA subagents;

CREATE FUNCTION subagents.append(me text, input jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
  a record;
  head record;
  stored bigint;
  fenced text[] := '{}';
BEGIN
  FOR a IN SELECT * FROM jsonb_to_recordset(input) AS _(
    id text, session text, parent text, agent text, delegated boolean, live boolean, placement text, round integer,
    tokens float8, cost float8, seq bigint, epoch bigint, release boolean, ends boolean, state text, task text,
    events text[], recipient text, deliver jsonb, collect text[]
  ) LOOP
    SELECT ordinal, seq, epoch, owner INTO head FROM runs WHERE id = a.id;
    stored := NULL;
    IF FOUND THEN
      IF a.seq = head.seq AND (a.epoch > head.epoch OR (a.epoch = head.epoch AND head.owner = me)) THEN
        stored := head.ordinal;
        UPDATE runs SET live = a.live, placement = a.placement, round = a.round, tokens = a.tokens, cost = a.cost,
          seq = a.seq + cardinality(a.events), epoch = a.epoch, owner = CASE WHEN NOT a.release THEN me END,
          retired_at = CASE WHEN a.epoch = epoch THEN retired_at END, state = a.state
        WHERE ordinal = stored;
      END IF;
    ELSIF a.seq = 0 AND a.epoch > 0 AND coalesce(
      (SELECT owner IS NOT DISTINCT FROM me FROM runs WHERE id = a.parent), a.parent <> ALL (fenced), true
    ) THEN
      INSERT INTO runs (id, session, parent, agent, delegated, live, placement, round, tokens, cost, seq, epoch, owner, state)
      VALUES (a.id, a.session, a.parent, a.agent, a.delegated, a.live, a.placement, a.round, a.tokens, a.cost,
        cardinality(a.events), a.epoch, CASE WHEN NOT a.release THEN me END, a.state)
      RETURNING ordinal INTO stored;
      INSERT INTO tasks VALUES (stored, a.task);
    END IF;
    IF stored IS NULL THEN
      fenced := fenced || a.id;
      CONTINUE;
    END IF;
    INSERT INTO events (run, seq, body)
      SELECT stored, a.seq + n - 1, body FROM unnest(a.events) WITH ORDINALITY AS _(body, n);
    IF a.ends THEN DELETE FROM commands WHERE run = stored; END IF;
    IF a.deliver <> '[]' THEN
      INSERT INTO endings (id, run, recipient, body)
        SELECT id, stored, a.recipient, body FROM jsonb_to_recordset(a.deliver) AS _(id text, body text)
        ON CONFLICT (id) DO NOTHING;
    END IF;
    IF a.collect <> '{}' THEN DELETE FROM endings WHERE id = ANY (a.collect); END IF;
  END LOOP;
  RETURN to_jsonb(fenced);
END $$;

CREATE FUNCTION subagents.append_charges(me text, input jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
  fenced jsonb := append_texts(me, input);
BEGIN
  INSERT INTO budgets (key, tokens, cost)
    SELECT a.charge->>'key', sum((a.charge->>'tokens')::float8), sum((a.charge->>'costUsd')::float8)
    FROM jsonb_to_recordset(input->'appends') AS a(id text, epoch bigint, charge jsonb)
    JOIN runs ON runs.id = a.id AND (NOT fenced ? a.id OR (runs.owner = me AND runs.epoch = a.epoch))
    WHERE a.charge IS NOT NULL GROUP BY 1
    ON CONFLICT (key) DO UPDATE SET tokens = budgets.tokens + excluded.tokens, cost = budgets.cost + excluded.cost;
  RETURN fenced;
END $$;

CREATE FUNCTION subagents.append_texts(me text, input jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
  fenced jsonb := append(me, input->'appends');
BEGIN
  INSERT INTO text_uses (run, hash)
    SELECT ordinal, unnest(uses) FROM jsonb_to_recordset(input->'appends') AS a(id text, seq bigint, uses text[])
    JOIN runs ON runs.id = a.id AND (runs.owner = me OR NOT fenced ? a.id)
    ON CONFLICT DO NOTHING;
  INSERT INTO texts (hash, body)
    SELECT key, value FROM jsonb_each_text(input->'texts') WHERE EXISTS (SELECT FROM text_uses WHERE hash = key)
    ON CONFLICT DO NOTHING;
  RETURN fenced;
END $$;

CREATE FUNCTION subagents.collect(me text, input jsonb) RETURNS jsonb
    LANGUAGE sql
    AS $$
  DELETE FROM endings WHERE id = ANY (texts(input));
  SELECT NULL::jsonb;
$$;

CREATE FUNCTION subagents.erase(me text, input jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
  freed text[];
BEGIN
  WITH gone AS (
    DELETE FROM text_uses
    WHERE run IN (SELECT ordinal FROM runs WHERE id = ANY (texts(input)) AND retired_at IS NOT NULL) RETURNING hash
  ) SELECT array_agg(DISTINCT hash) INTO freed FROM gone;
  DELETE FROM texts WHERE hash = ANY (freed) AND NOT EXISTS (SELECT FROM text_uses WHERE text_uses.hash = texts.hash);
  RETURN erase_runs(me, input);
END $$;

CREATE FUNCTION subagents.erase_runs(me text, input jsonb) RETURNS jsonb
    LANGUAGE sql
    AS $$
  WITH erased AS (DELETE FROM runs WHERE id = ANY (texts(input)) AND retired_at IS NOT NULL RETURNING ordinal, id),
    journals AS (DELETE FROM events WHERE run IN (SELECT ordinal FROM erased)),
    briefs AS (DELETE FROM tasks WHERE run IN (SELECT ordinal FROM erased))
  DELETE FROM endings WHERE recipient IN (SELECT 'run:' || id FROM erased);
  SELECT NULL::jsonb;
$$;

CREATE FUNCTION subagents.grant_tickets() RETURNS void
    LANGUAGE plpgsql
    AS $$ BEGIN
  DELETE FROM tickets WHERE owner NOT IN (SELECT id FROM living);
  UPDATE tickets SET launched = (SELECT ordinal FROM runs WHERE id = run) WHERE run IS NOT NULL AND launched IS NULL;
  UPDATE tickets SET granted = true FROM (
    SELECT next.owner, next.number
    FROM (SELECT pool, count(*) FILTER (WHERE granted) AS held, max(size) AS most FROM tickets GROUP BY pool) AS pools,
    LATERAL (
      SELECT owner, number, size, row_number() OVER (ORDER BY returns DESC, launched, asked) AS place
      FROM tickets WHERE pool = pools.pool AND NOT granted
      ORDER BY returns DESC, launched, asked LIMIT greatest(most - held, 0)
    ) AS next
    WHERE held + place <= size
  ) AS due WHERE (tickets.owner, tickets.number) = (due.owner, due.number);
END $$;

CREATE FUNCTION subagents.leave(me text) RETURNS void
    LANGUAGE plpgsql
    AS $$ BEGIN
  PERFORM take_turn();
  DELETE FROM owners WHERE id = me;
  PERFORM grant_tickets();
END $$;

CREATE FUNCTION subagents.patrol() RETURNS double precision
    LANGUAGE plpgsql
    AS $$ BEGIN
  IF (SELECT restarted FROM server) OR EXISTS (SELECT FROM detached)
    OR EXISTS (SELECT FROM owners WHERE coalesce(expires_at, renewed_at + lease + interval '1 hour') < now())
  THEN
    PERFORM take_turn();
    UPDATE owners SET expires_at = least(expires_at, clock_timestamp() + interval '1 second'), attached = false
      WHERE id IN (SELECT id FROM detached);
    UPDATE owners SET expires_at = NULL WHERE expires_at < now();
    DELETE FROM owners WHERE expires_at IS NULL AND renewed_at + lease + interval '1 hour' < now();
    PERFORM grant_tickets();
  END IF;
  RETURN (
    SELECT coalesce(extract(epoch FROM max(expires_at) - clock_timestamp()) * 1000, 0) FROM owners
    WHERE NOT attached AND expires_at <= clock_timestamp() + interval '1 second'
      AND EXISTS (SELECT FROM runs WHERE live AND owner = owners.id)
  );
END $$;

CREATE FUNCTION subagents.post(me text, input jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$ BEGIN
  INSERT INTO commands (run, body) SELECT ordinal, input->>'body' FROM runs WHERE id = input->>'run' AND live;
  RETURN to_jsonb(FOUND);
END $$;

CREATE FUNCTION subagents.purge(me text, input jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET lock_timeout TO '500ms'
    AS $$
DECLARE
  held jsonb := purge_runs(me, input);
BEGIN
  IF held = '[]' THEN TRUNCATE texts, text_uses, budgets; END IF;
  RETURN held;
END $$;

CREATE FUNCTION subagents.purge_runs(me text, input jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET lock_timeout TO '500ms'
    AS $$
DECLARE
  held text[] := ARRAY(SELECT id FROM standings WHERE live AND (vacant OR NOT orphan) ORDER BY ordinal);
BEGIN
  IF held = '{}' THEN
    TRUNCATE runs, tasks, events, endings, commands, cells, tickets;
    DELETE FROM owners WHERE id NOT IN (SELECT id FROM living);
  END IF;
  RETURN to_jsonb(held);
END $$;

CREATE FUNCTION subagents.queue(me text, input jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$ BEGIN
  DELETE FROM tickets WHERE owner = me AND number = ANY (texts(input->'remove')::bigint[]);
  INSERT INTO tickets (owner, number, pool, size, returns, run, launched, granted)
    SELECT me, number, pool, size, returns, run, (SELECT ordinal FROM runs WHERE id = run), granted
    FROM jsonb_to_recordset(input->'add')
      AS _(number bigint, pool text, size integer, returns boolean, run text, granted boolean)
    ON CONFLICT DO NOTHING;
  PERFORM grant_tickets();
  RETURN to_jsonb((SELECT count(*) FROM tickets WHERE owner = me));
END $$;

CREATE FUNCTION subagents.renew(me text, input jsonb) RETURNS jsonb
    LANGUAGE sql
    AS $$SELECT NULL::jsonb$$;

CREATE FUNCTION subagents.retire(me text, input jsonb) RETURNS jsonb
    LANGUAGE sql
    AS $$
  WITH retired AS (
    UPDATE runs SET retired_at = (input->>'at')::float8
    WHERE id = ANY (texts(input->'runs')) AND NOT live AND retired_at IS NULL
      AND NOT EXISTS (SELECT FROM endings WHERE run = runs.ordinal)
    RETURNING id
  ) SELECT to_jsonb(ARRAY(SELECT id FROM retired));
$$;

CREATE FUNCTION subagents.swap(me text, input jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$ BEGIN
  IF (SELECT value FROM cells WHERE key = input->>'key') IS DISTINCT FROM input->>'from' THEN RETURN 'false'; END IF;
  DELETE FROM cells WHERE key = input->>'key';
  INSERT INTO cells SELECT input->>'key', input->>'to' WHERE input->>'to' IS NOT NULL;
  RETURN 'true';
END $$;

CREATE FUNCTION subagents.take(me text, input jsonb) RETURNS jsonb
    LANGUAGE sql
    AS $$
  DELETE FROM commands USING runs
    WHERE commands.ordinal = ANY (texts(input)::bigint[]) AND runs.ordinal = run AND owner = me;
  SELECT to_jsonb(ARRAY(SELECT ordinal FROM commands WHERE ordinal = ANY (texts(input)::bigint[])));
$$;

CREATE FUNCTION subagents.take_turn() RETURNS void
    LANGUAGE plpgsql
    AS $$ BEGIN
  PERFORM pg_advisory_xact_lock(1400201793, 0);
  IF (SELECT restarted FROM server) THEN
    UPDATE owners SET expires_at = clock_timestamp() + lease, attached = false WHERE expires_at IS NOT NULL;
    DELETE FROM boot;
    INSERT INTO boot VALUES (pg_postmaster_start_time());
  END IF;
END $$;

CREATE FUNCTION subagents.texts(list jsonb) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE
    AS $$ BEGIN
  RETURN ARRAY(SELECT jsonb_array_elements_text(list));
END $$;

CREATE FUNCTION subagents.write(known integer, me text, lease_ms double precision, number bigint, routine text, input jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $_$
DECLARE
  term interval := lease_ms * interval '1 millisecond';
  last bigint;
  answer jsonb;
BEGIN
  PERFORM pg_advisory_lock_shared(1400201794, hashtext(me));
  PERFORM take_turn();
  IF (SELECT version FROM format) > known THEN
    RAISE 'a newer version of effect-subagents has migrated it. Upgrade this process';
  END IF;
  INSERT INTO owners VALUES (me, term, clock_timestamp(), clock_timestamp() + term, true, 0)
    ON CONFLICT (id) DO UPDATE SET renewed_at = excluded.renewed_at, expires_at = excluded.expires_at, attached = true
    RETURNING last_write, last_answer INTO last, answer;
  IF number > last THEN
    EXECUTE format('SELECT %I($1, $2)', routine) INTO answer USING me, input;
    UPDATE owners SET last_write = number, last_answer = answer, expires_at = clock_timestamp() + term WHERE id = me;
  END IF;
  RETURN answer;
END $_$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE UNLOGGED TABLE subagents.boot (
    started_at timestamp with time zone NOT NULL
);

CREATE TABLE subagents.budgets (
    key text NOT NULL COLLATE pg_catalog."C",
    tokens double precision NOT NULL,
    cost double precision NOT NULL
);

CREATE TABLE subagents.cells (
    key text NOT NULL,
    value text NOT NULL
);

CREATE TABLE subagents.commands (
    ordinal bigint NOT NULL,
    run bigint NOT NULL,
    body text NOT NULL
);

ALTER TABLE subagents.commands ALTER COLUMN ordinal ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME subagents.commands_ordinal_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE subagents.owners (
    id text NOT NULL,
    lease interval NOT NULL,
    renewed_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone,
    attached boolean NOT NULL,
    last_write bigint NOT NULL,
    last_answer jsonb
)
WITH (fillfactor='20');

CREATE TABLE subagents.runs (
    ordinal bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    session text NOT NULL COLLATE pg_catalog."C",
    parent text COLLATE pg_catalog."C",
    agent text NOT NULL,
    delegated boolean NOT NULL,
    live boolean NOT NULL,
    placement text,
    round integer NOT NULL,
    tokens double precision NOT NULL,
    cost double precision NOT NULL,
    seq bigint NOT NULL,
    epoch bigint NOT NULL,
    owner text,
    retired_at double precision,
    state text NOT NULL
)
WITH (fillfactor='70');

CREATE VIEW subagents.detached AS
 SELECT owners.id
   FROM subagents.owners
  WHERE
        CASE
            WHEN ((NOT owners.attached) OR (owners.expires_at IS NULL)) THEN false
            WHEN ((hashtext(owners.id))::oid IN ( SELECT pg_locks.objid
               FROM pg_locks
              WHERE ((pg_locks.locktype = 'advisory'::text) AND (pg_locks.classid = (1400201794)::oid) AND (pg_locks.database = ( SELECT pg_database.oid
                       FROM pg_database
                      WHERE (pg_database.datname = current_database())))))) THEN false
            ELSE (NOT (EXISTS ( SELECT
               FROM subagents.runs
              WHERE (runs.live AND (runs.owner = owners.id) AND (runs.placement IS NOT NULL)))))
        END;

CREATE TABLE subagents.endings (
    ordinal bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    run bigint NOT NULL,
    recipient text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL
);

ALTER TABLE subagents.endings ALTER COLUMN ordinal ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME subagents.endings_ordinal_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE subagents.events (
    "position" bigint NOT NULL,
    run bigint NOT NULL,
    seq bigint NOT NULL,
    body text NOT NULL
);

ALTER TABLE subagents.events ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME subagents.events_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE subagents.format (
    version integer NOT NULL
);

CREATE VIEW subagents.server AS
 SELECT (NOT (EXISTS ( SELECT
           FROM subagents.boot
          WHERE (boot.started_at = pg_postmaster_start_time())))) AS restarted;

CREATE VIEW subagents.living AS
 SELECT owners.id
   FROM subagents.owners,
    subagents.server
  WHERE ((owners.expires_at > now()) OR (server.restarted AND (owners.expires_at IS NOT NULL)));

ALTER TABLE subagents.runs ALTER COLUMN ordinal ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME subagents.runs_ordinal_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW subagents.standings AS
 SELECT runs.ordinal,
    runs.id,
    runs.session,
    runs.parent,
    runs.agent,
    runs.delegated,
    runs.live,
    runs.placement,
    runs.round,
    runs.tokens,
    runs.cost,
    runs.seq,
    runs.epoch,
    runs.owner,
    runs.retired_at,
    runs.state,
    (_.unheld AND (runs.placement IS NOT NULL)) AS vacant,
    (_.unheld AND
        CASE runs.placement
            WHEN 'root'::text THEN false
            WHEN 'member'::text THEN (NOT (EXISTS ( SELECT
               FROM subagents.runs up
              WHERE ((up.id = runs.parent) AND up.live AND (up.placement IS NOT NULL)))))
            ELSE true
        END) AS orphan
   FROM subagents.runs,
    LATERAL ( SELECT (runs.live AND ((runs.owner IS NULL) OR (NOT (runs.owner IN ( SELECT living.id
                   FROM subagents.living))))) AS unheld) _;

CREATE TABLE subagents.tasks (
    run bigint NOT NULL,
    body text NOT NULL
);

CREATE TABLE subagents.text_uses (
    run bigint NOT NULL,
    hash text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE subagents.texts (
    hash text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL
);

CREATE TABLE subagents.tickets (
    owner text NOT NULL,
    number bigint NOT NULL,
    pool text NOT NULL COLLATE pg_catalog."C",
    size integer NOT NULL,
    returns boolean NOT NULL,
    run text COLLATE pg_catalog."C",
    launched bigint,
    asked bigint NOT NULL,
    granted boolean NOT NULL
);

ALTER TABLE subagents.tickets ALTER COLUMN asked ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME subagents.tickets_asked_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

INSERT INTO subagents.boot VALUES ('2026-12-30 06:18:01.884147+00');

INSERT INTO subagents.budgets VALUES ('acme', 330, 0.00045);

INSERT INTO subagents.endings OVERRIDING SYSTEM VALUE VALUES (3, 'sa-my9qu6fikgujww#2', 1, 'session:desk', '{"id":"sa-my9qu6fikgujww#2","record":{"id":"sa-my9qu6fikgujww","session":"desk","parent":null,"handle":"c1","agent":"lead","model":"anthropic/scripted","task":"Refund order 1","item":null,"status":"completed","cause":{"_tag":"Completed"},"outcome":"Order 1 is settled.","result":null,"files":[],"activity":"scratchpad","turns":4,"modelCalls":4,"retries":0,"toolCalls":5,"toolErrors":0,"usage":{"inputTokens":400,"cachedInputTokens":0,"outputTokens":40,"costUsd":0.0006},"treeUsage":{"inputTokens":700,"cachedInputTokens":0,"outputTokens":70,"costUsd":0.00105},"launchedAt":1798611483151,"durationMs":506,"suspendedMs":0,"round":2,"maxTurns":40,"phase":null,"silentMs":null,"retryAt":null,"approvals":[],"worktree":null}}');

INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (1, 1, 0, '{"at":1798611483151,"_tag":"Launched","id":"sa-my9qu6fikgujww","session":"desk","parent":null,"handle":"c1","agent":"lead","model":"anthropic/scripted","task":"Refund order 1","key":"given:whole","depth":1,"delegated":false,"ceiling":{"readOnly":false,"unattended":false},"maxTurns":40}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (2, 1, 1, '{"_tag":"Briefed","system":"You are a subagent, and nobody watches this chat. When you are done, call report_outcome with all that your parent needs, failures included. A call''s `purpose` is one line on what you are doing.","prompt":"Refund order 1","images":[],"guarded":{},"at":1798611483152}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (3, 1, 2, '{"_tag":"Working","at":1798611483156}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (4, 1, 3, '{"_tag":"ModelCalled","tools":"0OrQjufssa6piJ_0","names":["subagent","subagent_send","manage_subagents","scratchpad","todo","report_outcome","ask_parent"],"at":1798611483192}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (5, 1, 4, '{"_tag":"ModelReplied","parts":[{"_tag":"Reasoning","text":"A clerk can do this."},{"_tag":"Call","id":"call_1","name":"scratchpad","input":{"action":"append","text":"One refund is owed."}},{"_tag":"Call","id":"call_2","name":"todo","input":{"action":"add","text":"Refund"}},{"_tag":"Call","id":"call_3","name":"subagent","input":{"agent":"clerk","task":"Refund order 1","run_in_background":true}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611483202}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (6, 1, 5, '{"_tag":"ToolStarted","call":0,"name":"scratchpad","purpose":null,"at":1798611483210}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (7, 1, 6, '{"_tag":"ToolStarted","call":1,"name":"todo","purpose":null,"at":1798611483210}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (8, 1, 7, '{"_tag":"ToolStarted","call":2,"name":"subagent","purpose":null,"at":1798611483210}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (9, 1, 8, '{"_tag":"Noted","text":"One refund is owed.","replace":false,"at":1798611483216}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (10, 1, 9, '{"_tag":"ToolFinished","call":0,"name":"scratchpad","text":"Noted.","status":"ok","at":1798611483217}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (11, 1, 10, '{"_tag":"Planned","todo":{"id":"t1","text":"Refund","status":"open"},"at":1798611483219}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (12, 1, 11, '{"_tag":"ToolFinished","call":1,"name":"todo","text":"t1 is open.","status":"ok","at":1798611483219}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (13, 2, 0, '{"at":1798611483226,"_tag":"Launched","id":"sa-my9qu6hllcxoe1","session":"desk","parent":"sa-my9qu6fikgujww","handle":"c1","agent":"clerk","model":"anthropic/scripted","task":"Refund order 1","key":"call:1.2","depth":2,"delegated":true,"ceiling":{"readOnly":false,"unattended":false},"maxTurns":40}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (14, 2, 1, '{"_tag":"Briefed","system":"You are a subagent, and nobody watches this chat. When you are done, call report_outcome with all that your parent needs, failures included. A call''s `purpose` is one line on what you are doing.","prompt":"Refund order 1","images":[],"guarded":{},"at":1798611483226}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (15, 2, 2, '{"_tag":"Working","at":1798611483226}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (16, 1, 12, '{"_tag":"ToolFinished","call":2,"name":"subagent","text":"Launched clerk as c1. You will be told of each ending, also if you end your turn.","status":"ok","at":1798611483233}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (17, 2, 3, '{"_tag":"ModelCalled","tools":"wIga8theFG8ygTNC","names":["find_tools","report_outcome","ask_parent"],"at":1798611483237}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (18, 1, 13, '{"_tag":"ModelCalled","at":1798611483240}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (19, 2, 4, '{"_tag":"ModelFailed","usage":{"inputTokens":0,"cachedInputTokens":0,"outputTokens":0,"costUsd":null},"at":1798611483248}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (20, 2, 5, '{"_tag":"Retrying","reason":"model-error","message":"HTTP 529: Scripted error 529","attempt":1,"delayMs":261,"at":1798611483252}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (21, 1, 14, '{"_tag":"ModelReplied","parts":[{"_tag":"Text","text":"Waiting."}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611483257}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (22, 1, 15, '{"_tag":"Waiting","on":"children","at":1798611483258}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (23, 2, 6, '{"_tag":"ModelCalled","at":1798611483519}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (24, 2, 7, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_4","name":"find_tools","input":{"query":"refund"}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611483522}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (25, 2, 8, '{"_tag":"ToolStarted","call":0,"name":"find_tools","purpose":null,"at":1798611483523}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (26, 2, 9, '{"_tag":"ToolsFound","names":["refund"],"at":1798611483528}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (27, 2, 10, '{"_tag":"ToolFinished","call":0,"name":"find_tools","text":"Available now:\nrefund: Refunds an order.\nCall a tool as often as you need: that is not multi-step work.","status":"ok","at":1798611483528}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (28, 2, 11, '{"_tag":"ToolsChanged","tools":"Cc99WZx95aBSwiM9","names":["refund","find_tools","report_outcome","ask_parent"],"at":1798611483529}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (29, 2, 12, '{"_tag":"ModelCalled","at":1798611483529}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (30, 2, 13, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_5","name":"refund","input":{"purpose":"Refunding","order":"Refund order 1"}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611483532}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (31, 2, 14, '{"_tag":"Waiting","on":"approval","at":1798611483533}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (32, 2, 15, '{"_tag":"ApprovalRequested","id":"a1.1","tool":"refund","input":{"purpose":"Refunding","order":"Refund order 1"},"call":0,"at":1798611483533}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (33, 2, 16, '{"_tag":"ApprovalDecided","id":"a1.1","approved":true,"reason":"a person said yes.","at":1798611483551}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (34, 2, 17, '{"_tag":"ToolStarted","call":0,"name":"refund","purpose":"Refunding","at":1798611483554}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (35, 2, 18, '{"_tag":"Working","at":1798611483558}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (36, 2, 19, '{"_tag":"ToolFinished","call":0,"name":"refund","text":"Refund 1 is made.","status":"ok","at":1798611483560}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (37, 2, 20, '{"_tag":"ModelCalled","at":1798611483560}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (38, 2, 21, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_6","name":"report_outcome","input":{"outcome":"Refunded.","result":{"euros":12}}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611483566}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (39, 2, 22, '{"_tag":"ToolStarted","call":0,"name":"report_outcome","purpose":null,"at":1798611483567}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (40, 2, 23, '{"_tag":"ToolFinished","call":0,"name":"report_outcome","text":"Reported.","status":"ok","at":1798611483570}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (41, 2, 24, '{"_tag":"Checking","step":"accept","command":"AgtAyfd234L3sscw","at":1798611483574}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (42, 2, 25, '{"_tag":"Checked","step":"accept","passed":true,"output":"fine","at":1798611483608}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (43, 2, 26, '{"_tag":"Ended","cause":{"_tag":"Completed"},"outcome":"Refunded.","result":{"euros":12},"files":[],"at":1798611483611}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (44, 1, 16, '{"_tag":"Working","at":1798611483619}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (45, 1, 17, '{"_tag":"Notified","notices":[{"ending":"sa-my9qu6hllcxoe1#1","run":"sa-my9qu6hllcxoe1","handle":"c1","agent":"clerk","status":"completed","cause":"Completed","durationMs":385,"turns":3,"tokens":330,"retries":1,"toolErrors":0,"text":"Refunded.\n\nResult: {\"euros\":12}","length":31}],"at":1798611483621}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (46, 1, 18, '{"_tag":"ModelCalled","at":1798611483621}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (47, 1, 19, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_7","name":"report_outcome","input":{"outcome":"Order 1 is settled."}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":true,"at":1798611483627}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (48, 1, 20, '{"_tag":"ToolStarted","call":0,"name":"report_outcome","purpose":null,"at":1798611483627}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (49, 1, 21, '{"_tag":"ToolFinished","call":0,"name":"report_outcome","text":"Reported.","status":"ok","at":1798611483630}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (50, 1, 22, '{"_tag":"Ended","cause":{"_tag":"Completed"},"outcome":"Order 1 is settled.","result":null,"files":[],"at":1798611483632}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (51, 1, 23, '{"_tag":"Resumed","fresh":true,"maxTurns":40,"at":1798611483668}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (52, 1, 24, '{"_tag":"Steered","id":"steer-my9qu6tqjvgwz7","text":"Check it once more.","at":1798611483669}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (53, 1, 25, '{"_tag":"Working","at":1798611483673}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (54, 1, 26, '{"_tag":"Told","kind":"steer","text":"Message from whoever launched you:\nCheck it once more.","steers":["steer-my9qu6tqjvgwz7"],"at":1798611483694}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (55, 1, 27, '{"_tag":"Told","kind":"advice","text":"Your run goes on: deal with what has just arrived, then report.","at":1798611483694}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (56, 1, 28, '{"_tag":"ModelCalled","at":1798611483694}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (57, 1, 29, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_8","name":"report_outcome","input":{"outcome":"Order 1 is settled."}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611483698}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (58, 1, 30, '{"_tag":"ToolStarted","call":0,"name":"report_outcome","purpose":null,"at":1798611483699}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (59, 1, 31, '{"_tag":"ToolFinished","call":0,"name":"report_outcome","text":"Reported.","status":"ok","at":1798611483702}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (60, 1, 32, '{"_tag":"Ended","cause":{"_tag":"Completed"},"outcome":"Order 1 is settled.","result":null,"files":[],"at":1798611483703}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (61, 3, 0, '{"at":1798611483713,"_tag":"Launched","id":"sa-my9qu6v4idkqwr","session":"desk","parent":null,"handle":"c2","agent":"lead","model":"anthropic/scripted","task":"Refund order 2","key":null,"depth":1,"delegated":false,"ceiling":{"readOnly":false,"unattended":false},"maxTurns":40}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (62, 3, 1, '{"_tag":"Briefed","system":"You are a subagent, and nobody watches this chat. When you are done, call report_outcome with all that your parent needs, failures included. A call''s `purpose` is one line on what you are doing.","prompt":"Refund order 2","images":[],"guarded":{},"at":1798611483713}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (63, 3, 2, '{"_tag":"Working","at":1798611483713}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (64, 3, 3, '{"_tag":"ModelCalled","tools":"0OrQjufssa6piJ_0","names":["subagent","subagent_send","manage_subagents","scratchpad","todo","report_outcome","ask_parent"],"at":1798611483717}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (65, 3, 4, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_9","name":"subagent","input":{"agent":"clerk","task":"Refund order 2"}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611483724}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (66, 3, 5, '{"_tag":"ToolStarted","call":0,"name":"subagent","purpose":null,"at":1798611483725}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (67, 4, 0, '{"at":1798611483737,"_tag":"Launched","id":"sa-my9qu6vtwibohv","session":"desk","parent":"sa-my9qu6v4idkqwr","handle":"c1","agent":"clerk","model":"anthropic/scripted","task":"Refund order 2","key":"call:1.0","depth":2,"delegated":true,"ceiling":{"readOnly":false,"unattended":false},"maxTurns":40}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (68, 4, 1, '{"_tag":"Briefed","system":"You are a subagent, and nobody watches this chat. When you are done, call report_outcome with all that your parent needs, failures included. A call''s `purpose` is one line on what you are doing.","prompt":"Refund order 2","images":[],"guarded":{},"at":1798611483737}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (69, 4, 2, '{"_tag":"Working","at":1798611483737}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (70, 3, 6, '{"_tag":"Waiting","on":"children","at":1798611483743}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (71, 4, 3, '{"_tag":"ModelCalled","tools":"wIga8theFG8ygTNC","names":["find_tools","report_outcome","ask_parent"],"at":1798611483744}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (72, 4, 4, '{"_tag":"ModelFailed","usage":{"inputTokens":0,"cachedInputTokens":0,"outputTokens":0,"costUsd":null},"at":1798611483751}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (73, 4, 5, '{"_tag":"Retrying","reason":"model-error","message":"HTTP 529: Scripted error 529","attempt":1,"delayMs":331,"at":1798611483754}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (74, 4, 6, '{"_tag":"ModelCalled","at":1798611484089}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (75, 4, 7, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_10","name":"find_tools","input":{"query":"refund"}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611484093}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (76, 4, 8, '{"_tag":"ToolStarted","call":0,"name":"find_tools","purpose":null,"at":1798611484094}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (77, 4, 9, '{"_tag":"ToolsFound","names":["refund"],"at":1798611484096}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (78, 4, 10, '{"_tag":"ToolFinished","call":0,"name":"find_tools","text":"Available now:\nrefund: Refunds an order.\nCall a tool as often as you need: that is not multi-step work.","status":"ok","at":1798611484097}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (79, 4, 11, '{"_tag":"ToolsChanged","tools":"Cc99WZx95aBSwiM9","names":["refund","find_tools","report_outcome","ask_parent"],"at":1798611484097}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (80, 4, 12, '{"_tag":"ModelCalled","at":1798611484097}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (81, 4, 13, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_11","name":"refund","input":{"purpose":"Refunding","order":"Refund order 2"}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611484105}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (82, 4, 14, '{"_tag":"Waiting","on":"approval","at":1798611484105}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (83, 4, 15, '{"_tag":"ApprovalRequested","id":"a1.1","tool":"refund","input":{"purpose":"Refunding","order":"Refund order 2"},"call":0,"at":1798611484105}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (84, 4, 16, '{"_tag":"ApprovalDecided","id":"a1.1","approved":true,"reason":"a person said yes.","at":1798611484110}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (85, 4, 17, '{"_tag":"ToolStarted","call":0,"name":"refund","purpose":"Refunding","at":1798611484111}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (86, 4, 18, '{"_tag":"Working","at":1798611484117}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (87, 4, 19, '{"_tag":"ToolFinished","call":0,"name":"refund","text":"Refund 2 is made.","status":"ok","at":1798611484118}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (88, 4, 20, '{"_tag":"ModelCalled","at":1798611484118}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (89, 4, 21, '{"_tag":"Streamed","text":"The refund is made, and","at":1798611484630}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (90, 3, 7, '{"_tag":"Steered","id":"steer-my9qu7m7y3w5u8","text":"Answer in French: «ça va»","at":1798611484688}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (91, 5, 0, '{"$texts":[[["task"],[["pO0mT3xzB8G8cvW__efL8Y04qMkv-CYebfQYh325jGY"]]]],"at":1798611484700,"_tag":"Launched","id":"sa-my9qu7mj9vnc2q","session":"shop","parent":null,"handle":"c1","agent":"order","model":null,"task":"","key":null,"depth":1,"delegated":false,"ceiling":{"readOnly":false,"unattended":false},"maxTurns":40}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (92, 5, 1, '{"$texts":[[["prompt"],[["pO0mT3xzB8G8cvW__efL8Y04qMkv-CYebfQYh325jGY"]]]],"_tag":"Briefed","system":"","prompt":"","images":[],"guarded":{},"at":1798611484700}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (93, 5, 2, '{"_tag":"Working","at":1798611484700}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (94, 5, 3, '{"_tag":"ToolStarted","call":0,"name":"function","purpose":"Running order","at":1798611484710}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (95, 5, 4, '{"_tag":"Signalled","id":"signal-my9qu7mwzw2cvy","key":"paper","value":"Red","at":1798611484713}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (96, 5, 5, '{"_tag":"StepStarted","key":"charge","at":1798611484718}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (97, 5, 6, '{"_tag":"StepFinished","key":"charge","status":"ok","value":1,"at":1798611484721}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (98, 6, 0, '{"$texts":[[["task"],[["pO0mT3xzB8G8cvW__efL8Y04qMkv-CYebfQYh325jGY"]]]],"at":1798611484731,"_tag":"Launched","id":"sa-my9qu7nenccmkq","session":"shop","parent":"sa-my9qu7mj9vnc2q","handle":"c1","agent":"packer","model":"anthropic/spent","task":"","key":"given:pack","depth":2,"delegated":true,"ceiling":{"readOnly":false,"unattended":false},"maxTurns":40}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (99, 6, 1, '{"$texts":[[["prompt"],[["pO0mT3xzB8G8cvW__efL8Y04qMkv-CYebfQYh325jGY"]]]],"_tag":"Briefed","system":"You are a subagent, and nobody watches this chat. When you are done, call report_outcome with all that your parent needs, failures included. A call''s `purpose` is one line on what you are doing.","prompt":"","history":[{"role":"user","text":"It is a gift."}],"images":[],"guarded":{},"at":1798611484731}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (100, 6, 2, '{"_tag":"Budgeted","key":"acme","at":1798611484732}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (101, 6, 3, '{"_tag":"Working","at":1798611484732}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (102, 5, 7, '{"_tag":"Waiting","on":"children","at":1798611484741}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (103, 6, 4, '{"_tag":"ModelCalled","tools":"HVZka5aZMwbp4IXr","names":["subagent","subagent_send","manage_subagents","scratchpad","todo","report_outcome","ask_parent"],"at":1798611484747}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (104, 6, 5, '{"_tag":"ModelFailed","usage":{"inputTokens":0,"cachedInputTokens":0,"outputTokens":0,"costUsd":null},"at":1798611484749}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (105, 6, 6, '{"_tag":"Retrying","reason":"fallback","message":"HTTP 401: Scripted error 401","attempt":1,"delayMs":0,"at":1798611484751}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (106, 6, 7, '{"_tag":"ModelChanged","from":"anthropic/spent","to":"anthropic/scripted","by":"fallback","at":1798611484751}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (107, 6, 8, '{"_tag":"ModelCalled","at":1798611484760}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (108, 6, 9, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_12","name":"subagent","input":{"agent":"twin","task":"Pack."}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611484762}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (109, 6, 10, '{"_tag":"ToolStarted","call":0,"name":"subagent","purpose":null,"at":1798611484762}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (110, 7, 0, '{"at":1798611484770,"_tag":"Launched","id":"sa-my9qu7oitsgfi7","session":"shop","parent":"sa-my9qu7nenccmkq","handle":"c1","agent":"twin","model":"anthropic/scripted","task":"Pack.","key":"call:1.0","depth":3,"delegated":true,"ceiling":{"readOnly":false,"unattended":false},"maxTurns":40}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (111, 7, 1, '{"_tag":"Briefed","system":"You are a subagent, and nobody watches this chat. When you are done, call report_outcome with all that your parent needs, failures included. A call''s `purpose` is one line on what you are doing.","prompt":"The conversation above is your parent''s, with its tools and its subagents. Use what it has learned, and do only this task:\n\nPack.","fork":{"run":"sa-my9qu7nenccmkq","events":11},"images":[],"guarded":{},"at":1798611484770}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (112, 7, 2, '{"_tag":"Budgeted","key":"acme","at":1798611484771}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (113, 7, 3, '{"_tag":"Working","at":1798611484771}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (114, 6, 11, '{"_tag":"Waiting","on":"children","at":1798611484774}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (115, 7, 4, '{"_tag":"ModelCalled","tools":"Qhj0RvHWxNKD1j39","names":["report_outcome","ask_parent"],"at":1798611484777}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (116, 7, 5, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_13","name":"report_outcome","input":{"outcome":"Packed."}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611484779}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (117, 7, 6, '{"_tag":"ToolStarted","call":0,"name":"report_outcome","purpose":null,"at":1798611484780}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (118, 7, 7, '{"_tag":"ToolFinished","call":0,"name":"report_outcome","text":"Reported.","status":"ok","at":1798611484783}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (119, 7, 8, '{"_tag":"Ended","cause":{"_tag":"Completed"},"outcome":"Packed.","result":null,"files":[],"at":1798611484785}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (120, 6, 12, '{"_tag":"Working","at":1798611484801}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (121, 6, 13, '{"_tag":"ToolFinished","call":0,"name":"subagent","text":"","status":"ok","notices":[{"ending":"sa-my9qu7oitsgfi7#1","run":"sa-my9qu7oitsgfi7","handle":"c1","agent":"twin","status":"completed","cause":"Completed","durationMs":14,"turns":1,"tokens":110,"retries":0,"toolErrors":0,"text":"Packed.","length":7}],"at":1798611484804}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (122, 6, 14, '{"_tag":"ModelCalled","at":1798611484804}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (123, 6, 15, '{"_tag":"ModelReplied","parts":[{"_tag":"Call","id":"call_14","name":"report_outcome","input":{"outcome":"Packed."}}],"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"cut":false,"woken":false,"at":1798611484811}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (124, 6, 16, '{"_tag":"ToolStarted","call":0,"name":"report_outcome","purpose":null,"at":1798611484811}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (125, 6, 17, '{"_tag":"ToolFinished","call":0,"name":"report_outcome","text":"Reported.","status":"ok","at":1798611484818}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (126, 6, 18, '{"_tag":"Ended","cause":{"_tag":"Completed"},"outcome":"Packed.","result":null,"files":[],"at":1798611484819}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (127, 5, 8, '{"_tag":"Working","at":1798611484839}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (128, 5, 9, '{"_tag":"WaitStarted","key":"cool-off","on":"sleep","until":1798611484840,"at":1798611484839}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (129, 5, 10, '{"_tag":"Waiting","on":"sleep","at":1798611484840}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (130, 5, 11, '{"_tag":"Working","at":1798611484844}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (131, 5, 12, '{"_tag":"WaitEnded","key":"cool-off","on":"sleep","by":"deadline","at":1798611484844}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (132, 5, 13, '{"_tag":"WaitEnded","key":"paper","on":"signal","by":"signal","at":1798611484850}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (133, 5, 14, '{"_tag":"WaitStarted","key":"address","on":"signal","until":null,"at":1798611484854}');
INSERT INTO subagents.events OVERRIDING SYSTEM VALUE VALUES (134, 5, 15, '{"_tag":"Waiting","on":"signal","at":1798611484854}');

INSERT INTO subagents.format VALUES (2);

INSERT INTO subagents.owners VALUES ('f29d9c61-3d35-4785-bc0b-918f153aeb4b', '00:00:03', '2026-12-30 06:18:04.857099+00', '2026-12-30 06:18:07.857517+00', true, 79, '[]');

INSERT INTO subagents.runs OVERRIDING SYSTEM VALUE VALUES (2, 'sa-my9qu6hllcxoe1', 'desk', 'sa-my9qu6fikgujww', 'clerk', true, false, NULL, 1, 330, 0.00045, 27, 1, 'f29d9c61-3d35-4785-bc0b-918f153aeb4b', NULL, '{"id":"sa-my9qu6hllcxoe1","session":"desk","parent":"sa-my9qu6fikgujww","handle":"c1","agent":"clerk","model":"anthropic/scripted","status":"completed","cause":{"_tag":"Completed"},"outcome":"Refunded.","result":{"euros":12},"files":[],"activity":"Refunding","turns":3,"modelCalls":4,"retries":1,"toolCalls":3,"toolErrors":0,"usage":{"inputTokens":300,"cachedInputTokens":0,"outputTokens":30,"costUsd":0.00045},"launchedAt":1798611483226,"durationMs":385,"suspendedMs":0,"round":1,"maxTurns":40,"phase":null,"retryAt":null,"approvals":[],"worktree":null,"key":"call:1.2","depth":2,"delegated":true,"ceiling":{"readOnly":false,"unattended":false},"spent":{"turns":3,"tokens":330,"costUsd":0.00045,"workMs":360},"placement":null,"hostLosses":0,"countedAt":1798611483611,"heardAt":null}');
INSERT INTO subagents.runs OVERRIDING SYSTEM VALUE VALUES (1, 'sa-my9qu6fikgujww', 'desk', NULL, 'lead', false, false, NULL, 2, 110, 0.00015, 33, 2, 'f29d9c61-3d35-4785-bc0b-918f153aeb4b', NULL, '{"id":"sa-my9qu6fikgujww","session":"desk","parent":null,"handle":"c1","agent":"lead","model":"anthropic/scripted","status":"completed","cause":{"_tag":"Completed"},"outcome":"Order 1 is settled.","result":null,"files":[],"activity":"scratchpad","turns":4,"modelCalls":4,"retries":0,"toolCalls":5,"toolErrors":0,"usage":{"inputTokens":400,"cachedInputTokens":0,"outputTokens":40,"costUsd":0.0006},"launchedAt":1798611483151,"durationMs":506,"suspendedMs":0,"round":2,"maxTurns":40,"phase":null,"retryAt":null,"approvals":[],"worktree":null,"key":"given:whole","depth":1,"delegated":false,"ceiling":{"readOnly":false,"unattended":false},"spent":{"turns":1,"tokens":110,"costUsd":0.00015,"workMs":30},"placement":null,"hostLosses":0,"countedAt":1798611483703,"heardAt":null}');
INSERT INTO subagents.runs OVERRIDING SYSTEM VALUE VALUES (4, 'sa-my9qu6vtwibohv', 'desk', 'sa-my9qu6v4idkqwr', 'clerk', true, true, NULL, 1, 220, 0.0003, 22, 1, 'f29d9c61-3d35-4785-bc0b-918f153aeb4b', NULL, '{"id":"sa-my9qu6vtwibohv","session":"desk","parent":"sa-my9qu6v4idkqwr","handle":"c1","agent":"clerk","model":"anthropic/scripted","status":"running","cause":null,"outcome":null,"result":null,"files":[],"activity":"Refunding","turns":2,"modelCalls":4,"retries":1,"toolCalls":2,"toolErrors":0,"usage":{"inputTokens":200,"cachedInputTokens":0,"outputTokens":20,"costUsd":0.0003},"launchedAt":1798611483737,"durationMs":380,"suspendedMs":0,"round":1,"maxTurns":40,"phase":"streaming","retryAt":null,"approvals":[],"worktree":null,"key":"call:1.0","depth":2,"delegated":true,"ceiling":{"readOnly":false,"unattended":false},"spent":{"turns":2,"tokens":220,"costUsd":0.0003,"workMs":368},"placement":null,"hostLosses":0,"countedAt":1798611484117,"heardAt":1798611484127}');
INSERT INTO subagents.runs OVERRIDING SYSTEM VALUE VALUES (3, 'sa-my9qu6v4idkqwr', 'desk', NULL, 'lead', false, true, NULL, 1, 110, 0.00015, 8, 1, 'f29d9c61-3d35-4785-bc0b-918f153aeb4b', NULL, '{"id":"sa-my9qu6v4idkqwr","session":"desk","parent":null,"handle":"c2","agent":"lead","model":"anthropic/scripted","status":"waiting","cause":null,"outcome":null,"result":null,"files":[],"activity":"subagent","turns":1,"modelCalls":1,"retries":0,"toolCalls":1,"toolErrors":0,"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"launchedAt":1798611483713,"durationMs":30,"suspendedMs":0,"round":1,"maxTurns":40,"phase":"children","retryAt":null,"approvals":[],"worktree":null,"key":null,"depth":1,"delegated":false,"ceiling":{"readOnly":false,"unattended":false},"spent":{"turns":1,"tokens":110,"costUsd":0.00015,"workMs":30},"placement":null,"hostLosses":0,"countedAt":1798611483743,"heardAt":null}');
INSERT INTO subagents.runs OVERRIDING SYSTEM VALUE VALUES (6, 'sa-my9qu7nenccmkq', 'shop', 'sa-my9qu7mj9vnc2q', 'packer', true, false, NULL, 1, 220, 0.0003, 19, 1, 'f29d9c61-3d35-4785-bc0b-918f153aeb4b', NULL, '{"id":"sa-my9qu7nenccmkq","session":"shop","parent":"sa-my9qu7mj9vnc2q","handle":"c1","agent":"packer","model":"anthropic/scripted","status":"completed","cause":{"_tag":"Completed"},"outcome":"Packed.","result":null,"files":[],"activity":"subagent","turns":2,"modelCalls":3,"retries":1,"toolCalls":2,"toolErrors":0,"usage":{"inputTokens":200,"cachedInputTokens":0,"outputTokens":20,"costUsd":0.0003},"launchedAt":1798611484731,"durationMs":87,"suspendedMs":0,"round":1,"maxTurns":40,"phase":null,"retryAt":null,"approvals":[],"worktree":null,"key":"given:pack","depth":2,"delegated":true,"ceiling":{"readOnly":false,"unattended":false},"spent":{"turns":2,"tokens":220,"costUsd":0.0003,"workMs":60},"placement":null,"hostLosses":0,"countedAt":1798611484819,"heardAt":null}');
INSERT INTO subagents.runs OVERRIDING SYSTEM VALUE VALUES (5, 'sa-my9qu7mj9vnc2q', 'shop', NULL, 'order', false, true, NULL, 1, 0, 0, 16, 1, 'f29d9c61-3d35-4785-bc0b-918f153aeb4b', NULL, '{"id":"sa-my9qu7mj9vnc2q","session":"shop","parent":null,"handle":"c1","agent":"order","model":null,"status":"waiting","cause":null,"outcome":null,"result":null,"files":[],"activity":"\"address\"","turns":0,"modelCalls":0,"retries":0,"toolCalls":0,"toolErrors":0,"usage":{"inputTokens":0,"cachedInputTokens":0,"outputTokens":0,"costUsd":null},"launchedAt":1798611484700,"durationMs":154,"suspendedMs":0,"round":1,"maxTurns":40,"phase":"signal","retryAt":null,"approvals":[],"worktree":null,"key":null,"depth":1,"delegated":false,"ceiling":{"readOnly":false,"unattended":false},"spent":{"turns":0,"tokens":0,"costUsd":0,"workMs":52},"placement":null,"hostLosses":0,"countedAt":1798611484854,"heardAt":null}');
INSERT INTO subagents.runs OVERRIDING SYSTEM VALUE VALUES (7, 'sa-my9qu7oitsgfi7', 'shop', 'sa-my9qu7nenccmkq', 'twin', true, false, NULL, 1, 110, 0.00015, 9, 1, 'f29d9c61-3d35-4785-bc0b-918f153aeb4b', NULL, '{"id":"sa-my9qu7oitsgfi7","session":"shop","parent":"sa-my9qu7nenccmkq","handle":"c1","agent":"twin","model":"anthropic/scripted","status":"completed","cause":{"_tag":"Completed"},"outcome":"Packed.","result":null,"files":[],"activity":"report_outcome","turns":1,"modelCalls":1,"retries":0,"toolCalls":1,"toolErrors":0,"usage":{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"costUsd":0.00015},"launchedAt":1798611484770,"durationMs":14,"suspendedMs":0,"round":1,"maxTurns":40,"phase":null,"retryAt":null,"approvals":[],"worktree":null,"key":"call:1.0","depth":3,"delegated":true,"ceiling":{"readOnly":false,"unattended":false},"spent":{"turns":1,"tokens":110,"costUsd":0.00015,"workMs":14},"placement":null,"hostLosses":0,"countedAt":1798611484785,"heardAt":null}');

INSERT INTO subagents.tasks VALUES (1, '{"task":"Refund order 1","item":null}');
INSERT INTO subagents.tasks VALUES (2, '{"task":"Refund order 1","item":null}');
INSERT INTO subagents.tasks VALUES (3, '{"task":"Refund order 2","item":null}');
INSERT INTO subagents.tasks VALUES (4, '{"task":"Refund order 2","item":null}');
INSERT INTO subagents.tasks VALUES (5, '{"$texts":[[["task"],[["pO0mT3xzB8G8cvW__efL8Y04qMkv-CYebfQYh325jGY"]]]],"task":"","item":null}');
INSERT INTO subagents.tasks VALUES (6, '{"$texts":[[["task"],[["pO0mT3xzB8G8cvW__efL8Y04qMkv-CYebfQYh325jGY"]]]],"task":"","item":null}');
INSERT INTO subagents.tasks VALUES (7, '{"task":"Pack.","item":null}');

INSERT INTO subagents.text_uses VALUES (5, 'pO0mT3xzB8G8cvW__efL8Y04qMkv-CYebfQYh325jGY');
INSERT INTO subagents.text_uses VALUES (6, 'pO0mT3xzB8G8cvW__efL8Y04qMkv-CYebfQYh325jGY');

INSERT INTO subagents.texts VALUES ('pO0mT3xzB8G8cvW__efL8Y04qMkv-CYebfQYh325jGY', 'Ship this: a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, a lamp, ');

SELECT pg_catalog.setval('subagents.commands_ordinal_seq', 1, false);

SELECT pg_catalog.setval('subagents.endings_ordinal_seq', 5, true);

SELECT pg_catalog.setval('subagents.events_position_seq', 134, true);

SELECT pg_catalog.setval('subagents.runs_ordinal_seq', 7, true);

SELECT pg_catalog.setval('subagents.tickets_asked_seq', 1, false);

ALTER TABLE ONLY subagents.budgets
    ADD CONSTRAINT budgets_pkey PRIMARY KEY (key);

ALTER TABLE ONLY subagents.cells
    ADD CONSTRAINT cells_key_excl EXCLUDE USING hash (key WITH =);

ALTER TABLE ONLY subagents.commands
    ADD CONSTRAINT commands_pkey PRIMARY KEY (ordinal);

ALTER TABLE ONLY subagents.endings
    ADD CONSTRAINT endings_id_key UNIQUE (id);

ALTER TABLE ONLY subagents.endings
    ADD CONSTRAINT endings_pkey PRIMARY KEY (ordinal);

ALTER TABLE ONLY subagents.events
    ADD CONSTRAINT events_pkey PRIMARY KEY ("position");

ALTER TABLE ONLY subagents.events
    ADD CONSTRAINT events_run_seq_key UNIQUE (run, seq);

ALTER TABLE ONLY subagents.owners
    ADD CONSTRAINT owners_pkey PRIMARY KEY (id);

ALTER TABLE ONLY subagents.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);

ALTER TABLE ONLY subagents.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (ordinal);

ALTER TABLE ONLY subagents.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (run);

ALTER TABLE ONLY subagents.text_uses
    ADD CONSTRAINT text_uses_pkey PRIMARY KEY (run, hash);

ALTER TABLE ONLY subagents.texts
    ADD CONSTRAINT texts_pkey PRIMARY KEY (hash);

ALTER TABLE ONLY subagents.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (owner, number);

CREATE INDEX commands_by_run ON subagents.commands USING btree (run);

CREATE INDEX endings_by_recipient ON subagents.endings USING btree (recipient);

CREATE INDEX endings_by_run ON subagents.endings USING btree (run);

CREATE INDEX live_runs ON subagents.runs USING btree (ordinal) WHERE live;

CREATE INDEX queue ON subagents.tickets USING btree (pool, returns DESC, launched, asked) WHERE (NOT granted);

CREATE INDEX runs_by_parent ON subagents.runs USING btree (parent) WHERE (parent IS NOT NULL);

CREATE INDEX runs_by_session ON subagents.runs USING btree (session, ordinal);

CREATE INDEX slots ON subagents.tickets USING btree (owner) WHERE granted;

CREATE INDEX unranked ON subagents.tickets USING btree (run) WHERE ((run IS NOT NULL) AND (launched IS NULL));

CREATE INDEX uses_by_text ON subagents.text_uses USING btree (hash);

