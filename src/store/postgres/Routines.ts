/** "SubA": the first key of each advisory lock. An owner's session holds (this + 1, the hash of its id). */
const LOCKS = 0x53756241

/** The keys of the lock that each write holds until its commit. */
export const WRITE_LOCK: string = `${LOCKS}, 0`

/** The keys of the lock for `Commons.migrating`. */
export const MIGRATION_LOCK: string = `${LOCKS}, 1`

/** How long an owner has to come back after its session ended. */
const GRACE = "interval '1 second'"

const OWNERSHIP = `
-- One lock orders all writes: positions are in the order of commits, and no two writes can deadlock.
CREATE FUNCTION take_turn() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
  PERFORM pg_advisory_xact_lock(${WRITE_LOCK});
  IF (SELECT restarted FROM server) THEN
    UPDATE owners SET expires_at = clock_timestamp() + lease, attached = false WHERE expires_at IS NOT NULL;
    DELETE FROM boot;
    INSERT INTO boot VALUES (pg_postmaster_start_time());
  END IF;
END $$;

-- An owner numbers its writes and makes one at a time. So its last answer is all that a repeat can need.
CREATE FUNCTION write(known integer, me text, lease_ms float8, number bigint, routine text, input jsonb)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  term interval := lease_ms * interval '1 millisecond';
  last bigint;
  answer jsonb;
BEGIN
  PERFORM pg_advisory_lock_shared(${LOCKS + 1}, hashtext(me));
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
END $$;

CREATE FUNCTION renew(me text, input jsonb) RETURNS jsonb LANGUAGE sql AS 'SELECT NULL::jsonb';

CREATE FUNCTION leave(me text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
  PERFORM take_turn();
  DELETE FROM owners WHERE id = me;
  PERFORM grant_tickets();
END $$;

-- Owners whose session has ended. One that holds a cluster's run keeps its whole lease, on which its worker relies.
CREATE VIEW detached AS SELECT id FROM owners WHERE CASE
  WHEN NOT attached OR expires_at IS NULL THEN false
  WHEN hashtext(id)::oid IN (
    SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND classid = ${LOCKS + 1}
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  ) THEN false
  ELSE NOT EXISTS (SELECT FROM runs WHERE live AND owner = owners.id AND placement IS NOT NULL) END;

-- Cuts short the leases of those, and buries the dead. Gives the milliseconds until the leases in doubt are decided.
CREATE FUNCTION patrol() RETURNS float8 LANGUAGE plpgsql AS $$ BEGIN
  IF (SELECT restarted FROM server) OR EXISTS (SELECT FROM detached)
    OR EXISTS (SELECT FROM owners WHERE coalesce(expires_at, renewed_at + lease + interval '1 hour') < now())
  THEN
    PERFORM take_turn();
    UPDATE owners SET expires_at = least(expires_at, clock_timestamp() + ${GRACE}), attached = false
      WHERE id IN (SELECT id FROM detached);
    UPDATE owners SET expires_at = NULL WHERE expires_at < now();
    DELETE FROM owners WHERE expires_at IS NULL AND renewed_at + lease + interval '1 hour' < now();
    PERFORM grant_tickets();
  END IF;
  RETURN (
    SELECT coalesce(extract(epoch FROM max(expires_at) - clock_timestamp()) * 1000, 0) FROM owners
    WHERE NOT attached AND expires_at <= clock_timestamp() + ${GRACE}
      AND EXISTS (SELECT FROM runs WHERE live AND owner = owners.id)
  );
END $$;
`

const JOURNALS = `
CREATE FUNCTION texts(list jsonb) RETURNS text[] LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN
  RETURN ARRAY(SELECT jsonb_array_elements_text(list));
END $$;

-- The fence is that of Rules.isFenced, and one more: only its parent's owner launches a run.
CREATE FUNCTION append(me text, input jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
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

CREATE FUNCTION collect(me text, input jsonb) RETURNS jsonb LANGUAGE sql AS $$
  DELETE FROM endings WHERE id = ANY (texts(input));
  SELECT NULL::jsonb;
$$;

CREATE FUNCTION post(me text, input jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO commands (run, body) SELECT ordinal, input->>'body' FROM runs WHERE id = input->>'run' AND live;
  RETURN to_jsonb(FOUND);
END $$;

-- Removes commands that were read. Gives those that stay, since their runs have changed hands.
CREATE FUNCTION take(me text, input jsonb) RETURNS jsonb LANGUAGE sql AS $$
  DELETE FROM commands USING runs
    WHERE commands.ordinal = ANY (texts(input)::bigint[]) AND runs.ordinal = run AND owner = me;
  SELECT to_jsonb(ARRAY(SELECT ordinal FROM commands WHERE ordinal = ANY (texts(input)::bigint[])));
$$;

CREATE FUNCTION swap(me text, input jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$ BEGIN
  IF (SELECT value FROM cells WHERE key = input->>'key') IS DISTINCT FROM input->>'from' THEN RETURN 'false'; END IF;
  DELETE FROM cells WHERE key = input->>'key';
  INSERT INTO cells SELECT input->>'key', input->>'to' WHERE input->>'to' IS NOT NULL;
  RETURN 'true';
END $$;
`

const RETENTION = `
CREATE FUNCTION retire(me text, input jsonb) RETURNS jsonb LANGUAGE sql AS $$
  WITH retired AS (
    UPDATE runs SET retired_at = (input->>'at')::float8
    WHERE id = ANY (texts(input->'runs')) AND NOT live AND retired_at IS NULL
      AND NOT EXISTS (SELECT FROM endings WHERE run = runs.ordinal)
    RETURNING id
  ) SELECT to_jsonb(ARRAY(SELECT id FROM retired));
$$;

CREATE FUNCTION erase(me text, input jsonb) RETURNS jsonb LANGUAGE sql AS $$
  WITH erased AS (DELETE FROM runs WHERE id = ANY (texts(input)) AND retired_at IS NOT NULL RETURNING ordinal, id),
    journals AS (DELETE FROM events WHERE run IN (SELECT ordinal FROM erased)),
    briefs AS (DELETE FROM tasks WHERE run IN (SELECT ordinal FROM erased))
  DELETE FROM endings WHERE recipient IN (SELECT 'run:' || id FROM erased);
  SELECT NULL::jsonb;
$$;

-- Gives the runs that stand in the way. Every other write waits behind it, so it does not wait long for readers.
CREATE FUNCTION purge(me text, input jsonb) RETURNS jsonb LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
DECLARE
  held text[] := ARRAY(SELECT id FROM standings WHERE live AND (vacant OR NOT orphan) ORDER BY ordinal);
BEGIN
  IF held = '{}' THEN
    TRUNCATE runs, tasks, events, endings, commands, cells, tickets;
    DELETE FROM owners WHERE id NOT IN (SELECT id FROM living);
  END IF;
  RETURN to_jsonb(held);
END $$;
`

const TICKETS = `
CREATE FUNCTION grant_tickets() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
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

-- Gives how many tickets the owner has, from which it can tell that some were dropped while it was gone.
CREATE FUNCTION queue(me text, input jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$ BEGIN
  DELETE FROM tickets WHERE owner = me AND number = ANY (texts(input->'remove')::bigint[]);
  INSERT INTO tickets (owner, number, pool, size, returns, run, launched, granted)
    SELECT me, number, pool, size, returns, run, (SELECT ordinal FROM runs WHERE id = run), granted
    FROM jsonb_to_recordset(input->'add')
      AS _(number bigint, pool text, size integer, returns boolean, run text, granted boolean)
    ON CONFLICT DO NOTHING;
  PERFORM grant_tickets();
  RETURN to_jsonb((SELECT count(*) FROM tickets WHERE owner = me));
END $$;
`

/** The functions of format 1. A write is one call, so a process that freezes holds no lock. */
export const ROUTINES: string = OWNERSHIP + JOURNALS + RETENTION + TICKETS

/** What each routine that `write` can call answers. */
export interface Answers {
  readonly renew: null
  readonly append: ReadonlyArray<string>
  readonly append_texts: ReadonlyArray<string>
  readonly append_charges: ReadonlyArray<string>
  readonly collect: null
  readonly post: boolean
  readonly take: ReadonlyArray<number>
  readonly swap: boolean
  readonly retire: ReadonlyArray<string>
  readonly erase: null
  readonly purge: ReadonlyArray<string>
  readonly queue: number
}
