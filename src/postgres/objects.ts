// What one feed keeps in the database. It is a stored layout, which docs/specs/live-filter.md specifies.
// The text is a template for `format()`. It gets the feed's id, and the table's and the column's names as constants.
import { IS_ASCII, KEY_CHARACTERS } from './spelling.js';
import { noTable } from './target.js';

const [ID, TABLE_NAME, COLUMN] = ['%1$s', '%2$s::text', '%3$s::name'];

/** The log keeps this many keys, and a read gives no more. A follower that needs more must reload. */
const KEPT_KEYS = 100000;

/** The most text that a read gives. */
const MAX_READ_BYTES = 16777216;

/** The most rows that one call deletes: about 50 ms of work. */
const TRIM_ROWS = 50000;

const [LOG, STATE, KEYS] = ['log', 'state', 'keys'].map((name) => `might_contain.${name}_${ID}`);
const SAFE_PATH = 'SET search_path = pg_catalog, pg_temp';

/** A function keeps its plans, so a plan made while the log was short must still be fast when the log is long. */
const INDEX_PLANS =
  'SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off';

/** Defines `tree`: the table `target`, and its partitions or heirs, each with the version of its link. */
export const TREE = `WITH RECURSIVE tree (relation, link) AS (
    SELECT target::oid, NULL::xid UNION ALL SELECT inhrelid, i.xmin FROM pg_inherits i, tree WHERE inhparent = relation)`;

const OUR_TRIGGER = `tgname = 'might_contain_${ID}' AND tgfoid = 'might_contain.write_${ID}'::regproc`;

/**
 * Why this session cannot be used, or null. The transaction and statement timestamps are equal only in the statement
 * that began the transaction. A serializable read of the log would conflict with every serializable writer, and make
 * some fail.
 */
const SESSION_PROBLEM = `CASE
    WHEN pg_is_in_recovery() THEN 'The client reached a standby, which may lag. Give the feed a client of the primary'
    WHEN current_setting('transaction_isolation') = 'serializable'
    THEN 'The client is SERIALIZABLE, so its reads could make writers fail. Give the feed a pool with default_transaction_isolation at READ COMMITTED'
    WHEN pg_current_xact_id_if_assigned() IS NOT NULL OR transaction_timestamp() <> statement_timestamp()
      AND current_setting('transaction_isolation') = 'repeatable read'
    THEN 'The client is in a transaction that has written, or that has an old snapshot. Give the feed a pool, at READ COMMITTED'
  END`;

/** No transaction from this id on has committed. */
const NEXT_ID = '(SELECT pg_snapshot_xmax(pg_current_snapshot()))';

/** Whether the state is this server's. A restore can add the row of another. */
const STATE_IS_CURRENT = `(SELECT count(*) = 1 AND bool_and(started = pg_postmaster_start_time()) FROM ${STATE})`;

/** Unlogged, so they cost no WAL and are in no publication. A crash or a failover empties them, which followers notice. */
const TABLES = `
CREATE UNLOGGED TABLE ${LOG} (tx xid8 NOT NULL, key text NOT NULL);
CREATE INDEX ON ${LOG} (tx);
CREATE UNLOGGED TABLE ${STATE} (token uuid, started timestamptz, prepared xid[], trimmed xid8, spared xid8[]);`;

/** A view's functions run as its caller. */
const VIEW = `
CREATE FUNCTION might_contain.may_read_${ID}() RETURNS boolean LANGUAGE plpgsql STABLE ${SAFE_PATH} AS $$
BEGIN
  PERFORM FROM pg_trigger WHERE tgrelid = to_regclass(${TABLE_NAME}) AND ${OUR_TRIGGER}
    AND has_column_privilege(tgrelid, ${COLUMN}::text, 'SELECT') AND NOT row_security_active(tgrelid);
  IF FOUND THEN RETURN true; END IF;
  RAISE insufficient_privilege USING MESSAGE = 'Only a role that may read every row of the column may read its log';
END $$;
CREATE VIEW ${KEYS} WITH (security_barrier) AS SELECT tx, key FROM ${LOG} WHERE (SELECT might_contain.may_read_${ID}());`;

/**
 * Gives the `spelling` of the column, and any `problem` that prevents following it. With `reader`, it also checks the
 * current role and session, and the triggers.
 */
const INSPECT = `
CREATE FUNCTION might_contain.inspect_${ID}(reader boolean, OUT problem text, OUT spelling text)
LANGUAGE plpgsql STABLE ${SAFE_PATH} AS $$
DECLARE
  target regclass := to_regclass(${TABLE_NAME});
  label text := concat('column ', quote_ident(${COLUMN}), ' of ', ${TABLE_NAME});
  field pg_attribute;
  base regtype;
BEGIN
  SELECT * INTO field FROM pg_attribute WHERE attrelid = target AND attname = ${COLUMN} AND attnum > 0;
  base := field.atttypid;
  WHILE (SELECT typtype = 'd' FROM pg_type WHERE oid = base) LOOP
    base := (SELECT typbasetype FROM pg_type WHERE oid = base);
  END LOOP;
  spelling := CASE
    WHEN base = ANY ('{int2,int4,int8}'::regtype[]) THEN 'integer'
    WHEN base = ANY ('{uuid,bytea}'::regtype[]) THEN base::text
    WHEN base <> ALL ('{text,varchar}'::regtype[]) THEN NULL
    WHEN current_setting('server_encoding') = 'UTF8' THEN 'text' ELSE 'ascii' END;
  problem := CASE
    WHEN target IS NULL THEN ${noTable(TABLE_NAME)}
    WHEN base IS NULL THEN concat('There is no ', label, '. Names are exact')
    WHEN EXISTS (${TREE} SELECT FROM tree JOIN pg_class c ON c.oid = relation WHERE relkind NOT IN ('r', 'p') OR relpersistence = 't')
      THEN concat(${TABLE_NAME}, ' is a view, or is or has a foreign or temporary table. Follow a table that holds its own rows')
    WHEN spelling IS NULL THEN concat('A feed cannot follow ', label, ', which has type ', format_type(field.atttypid, field.atttypmod),
      '. Follow a column of type smallint, integer, bigint, uuid, text, varchar or bytea, such as one generated from it')
    WHEN (SELECT NOT collisdeterministic FROM pg_collation WHERE oid = field.attcollation)
      THEN concat('The collation of ', label, ' is not deterministic. Follow a column whose collation is')
    WHEN field.attgenerated = 'v' THEN concat('A feed cannot follow the virtual ', label, '. Make it STORED')
    WHEN NOT reader THEN NULL
    WHEN NOT has_column_privilege(target, field.attnum, 'SELECT')
      THEN concat('Role ', current_user, ' may not read ', label, '. Grant it SELECT on that column')
    WHEN row_security_active(target)
      THEN concat('Row-level security may hide rows of ', ${TABLE_NAME}, ' from role ', current_user, '. Use a role with BYPASSRLS')
    WHEN EXISTS (${TREE} SELECT FROM tree WHERE NOT EXISTS (
        SELECT FROM pg_trigger WHERE tgrelid = relation AND ${OUR_TRIGGER} AND tgenabled = 'A'))
      THEN concat('The trigger for ', label, ' is missing, or is no longer enabled ALWAYS. Run installFeed again')
    ELSE ${SESSION_PROBLEM} END;
END $$;`;

/**
 * Gives the current snapshot, and a fingerprint of everything that could hide a row from the log. Given an earlier
 * snapshot with the same fingerprint, it gives the keys written since. The function is STABLE, so all its statements
 * share one snapshot.
 */
const READ = `
CREATE FUNCTION might_contain.read_${ID}(target regclass, since pg_snapshot, known text) RETURNS text
LANGUAGE plpgsql STABLE ${SAFE_PATH} ${INDEX_PLANS} AS $$
DECLARE
  now pg_snapshot := pg_current_snapshot();
  problem text := ${SESSION_PROBLEM};
  state record;
  spelling text;
  fingerprint text;
  log_file oid;
  keys text;
  total bigint;
BEGIN
  IF since IS NULL THEN SELECT * INTO problem, spelling FROM might_contain.inspect_${ID}(true); END IF;
  IF problem IS NOT NULL THEN RETURN json_build_object('problem', problem); END IF;
  SELECT * INTO state FROM ${STATE} ORDER BY started = pg_postmaster_start_time() DESC, token LIMIT 1;
  IF NOT FOUND AND since IS NULL THEN
    RETURN json_build_object('problem', 'A crash or a failover has emptied the feed. Use a session that may write, or run installFeed again');
  END IF;
  fingerprint := concat_ws(' ', state.token, extract(epoch FROM pg_postmaster_start_time())::numeric, target::oid,
    (SELECT oid FROM pg_database WHERE datname = current_database()), '');
  IF now::text = since::text AND starts_with(known, fingerprint) THEN RETURN '{"idle":true}'; END IF;

  log_file := pg_relation_filenode('${LOG}');
  fingerprint := fingerprint || (${TREE}
    SELECT encode(sha256(concat(log_file,
      ARRAY(SELECT tx FROM pg_snapshot_xip(now) tx WHERE tx::xid = ANY (state.prepared)),
      array_agg(ARRAY[relation::text, link::text,
        (SELECT xmin::text FROM pg_class WHERE oid = relation),
        (SELECT xmin::text FROM pg_attribute WHERE attrelid = relation AND attname = ${COLUMN}),
        (SELECT xmin::text FROM pg_trigger WHERE tgrelid = relation AND tgname = 'might_contain_${ID}')
      ] ORDER BY relation, link::text))::bytea), 'hex') FROM tree);
  IF since IS NULL THEN
    RETURN json_build_object('snapshot', now, 'fingerprint', fingerprint, 'spelling', spelling);
  END IF;
  IF fingerprint <> known OR pg_snapshot_xmax(now) < pg_snapshot_xmax(since) THEN RETURN '{}'; END IF;
  IF state.started = pg_postmaster_start_time() AND (pg_snapshot_xmax(since) <= state.trimmed
    OR EXISTS (SELECT FROM pg_snapshot_xip(since) tx WHERE tx <= state.trimmed AND tx <> ALL (state.spared)))
  THEN RETURN '{}'; END IF;

  SELECT coalesce(json_agg(key) FILTER (WHERE getdatabaseencoding() = 'UTF8' OR key ${IS_ASCII}), '[]'), count(*)
  INTO keys, total FROM (
    SELECT key FROM (
      SELECT tx, tx FROM pg_snapshot_xip(since) tx UNION ALL SELECT pg_snapshot_xmax(since), pg_snapshot_xmax(now)
    ) unseen (low, high), LATERAL (SELECT key FROM ${KEYS} WHERE tx BETWEEN low AND high OFFSET 0) written
    LIMIT ${KEPT_KEYS + 1}) bounded;
  IF total > ${KEPT_KEYS} OR octet_length(keys) > ${MAX_READ_BYTES} THEN RETURN '{}'; END IF;
  -- That statement may have waited for a TRUNCATE, which no snapshot hides.
  IF log_file IS DISTINCT FROM pg_relation_filenode('${LOG}') THEN RETURN '{}'; END IF;
  RETURN concat('{"snapshot":"', now, '","keys":', keys, '}');
END $$;`;

/**
 * Starts the state anew after a restart or a restore, and trims the log by one step. Returns whether it trimmed. Any
 * role may call it, because a follower that needs the deleted rows would have to reload anyway.
 */
const TEND = `
CREATE FUNCTION might_contain.tend_${ID}() RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER ${SAFE_PATH} ${INDEX_PLANS} SET lock_timeout = 2000 AS $$
DECLARE
  cutoff xid8;
BEGIN
  IF current_setting('transaction_read_only')::boolean THEN RETURN false; END IF;
  IF NOT ${STATE_IS_CURRENT} THEN
    LOCK ${STATE} IN SHARE UPDATE EXCLUSIVE MODE;
    DELETE FROM ${STATE} WHERE NOT ${STATE_IS_CURRENT};
    INSERT INTO ${STATE}
      SELECT gen_random_uuid(), pg_postmaster_start_time(), ARRAY(SELECT transaction FROM pg_prepared_xacts), '0', '{}'
      WHERE NOT EXISTS (SELECT FROM ${STATE});
  END IF;
  IF current_setting('transaction_isolation') = 'serializable' THEN RETURN false; END IF;
  -- Rows that a restore brought from another server's future.
  DELETE FROM ${LOG} WHERE tx >= ${NEXT_ID} AND tx IS DISTINCT FROM pg_current_xact_id_if_assigned();
  cutoff := (SELECT tx FROM ${LOG} WHERE tx < ${NEXT_ID} ORDER BY tx DESC OFFSET ${KEPT_KEYS} LIMIT 1);
  IF cutoff IS NULL THEN RETURN false; END IF;
  BEGIN
    LOCK ${STATE} IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
    WITH deleted AS (
      DELETE FROM ${LOG} WHERE ctid = ANY (ARRAY(SELECT ctid FROM ${LOG} WHERE tx <= cutoff ORDER BY tx LIMIT ${TRIM_ROWS})))
    UPDATE ${STATE} SET trimmed = greatest(trimmed, cutoff), spared = ARRAY(SELECT pg_snapshot_xip(pg_current_snapshot()))
    WHERE token IS NOT NULL;
    RETURN true;
  EXCEPTION WHEN lock_not_available OR serialization_failure THEN RETURN false;
  END;
END $$;`;

/** All but the trigger's function, which must exist first. */
export const OBJECTS = TABLES + VIEW + INSPECT + READ + TEND;

/** The declaration of that function. `bytea_output` is the writer's own setting. */
export const WRITE_HEAD = `CREATE FUNCTION might_contain.write_${ID}() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER ${SAFE_PATH} SET bytea_output = hex`;

/**
 * The body of the trigger's function, as a template that takes the id and the quoted column. A session's cached plan
 * fails once the column has another type, and a new plan fails too if the column is gone. Neither failure may fail
 * the user's write. `concat` runs no cast that a user has defined. The INSERT is outside the block that handles
 * exceptions, because inside it would take a transaction id for each row.
 */
export const WRITE_BODY = `
DECLARE
  written text;
  earlier text;
BEGIN
  BEGIN
    written := CASE WHEN NEW.%2$s IS NOT NULL THEN concat(NEW.%2$s) END;
    IF TG_OP = 'UPDATE' THEN earlier := CASE WHEN OLD.%2$s IS NOT NULL THEN concat(OLD.%2$s) END; END IF;
  EXCEPTION WHEN undefined_column OR datatype_mismatch THEN
    BEGIN
      EXECUTE concat('SELECT concat(($1).', %2$L, ')') INTO written USING NEW;
    EXCEPTION WHEN undefined_column THEN RETURN NULL;
    END;
  END;
  IF written IS NOT NULL AND written IS DISTINCT FROM earlier THEN
    INSERT INTO ${LOG} VALUES (pg_current_xact_id(), left(written, ${KEY_CHARACTERS}));
  END IF;
  RETURN NULL;
END`;
