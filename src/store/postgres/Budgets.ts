/** The part of format 2 that counts what sessions have spent under a shared key. */
export const BUDGETS: string = `
CREATE TABLE budgets (key text COLLATE "C" PRIMARY KEY, tokens float8 NOT NULL, cost float8 NOT NULL);

-- Like append_texts, for a batch with charges. A run may be in it twice, from a stale journal and from its new one.
CREATE FUNCTION append_charges(me text, input jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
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
`
