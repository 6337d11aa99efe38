/** The part of format 2 that stores large texts once. They go with the last run that uses them. */
export const SHARED_TEXTS: string = `
CREATE TABLE texts (hash text COLLATE "C" PRIMARY KEY, body text NOT NULL);
CREATE TABLE text_uses (run bigint NOT NULL, hash text COLLATE "C" NOT NULL, PRIMARY KEY (run, hash));
CREATE INDEX uses_by_text ON text_uses (hash);

-- Like append, for a batch that refers to texts. Those of a fenced run are not stored.
CREATE FUNCTION append_texts(me text, input jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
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

ALTER FUNCTION erase RENAME TO erase_runs;
CREATE FUNCTION erase(me text, input jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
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

ALTER FUNCTION purge RENAME TO purge_runs;
CREATE FUNCTION purge(me text, input jsonb) RETURNS jsonb LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
DECLARE
  held jsonb := purge_runs(me, input);
BEGIN
  IF held = '[]' THEN TRUNCATE texts, text_uses, budgets; END IF;
  RETURN held;
END $$;
`
