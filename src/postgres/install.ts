// Putting a feed in a database, and taking it out. Each is one statement, and so one transaction through any client.
import { Connection, type PostgresClient } from './client.js';
import { OBJECTS, TREE, WRITE_BODY, WRITE_HEAD } from './objects.js';
import { noTable, type PostgresFeedOptions, type Target, targetOf } from './target.js';

/** Any number, the same in every release. */
const INSTALL_LOCK = '7883952311486013300';

/** It marks the schema as one that may be dropped with its last feed. */
const SCHEMA_COMMENT = "'The feeds of might-contain'";

/**
 * Writers queue behind a request for a table's lock, so each attempt waits only briefly, and is then repeated. The
 * wait is still longer than the one second after which autovacuum yields its lock.
 */
function withTableLock(statements: string): string {
  return `
  FOR attempt IN 1..10 LOOP
    BEGIN
      PERFORM set_config('lock_timeout', '1500', true);
      ${statements}
      PERFORM set_config('lock_timeout', patience, true);
      EXIT;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      IF attempt = 10 THEN RAISE 'A long transaction is using %. Try again when it has ended', table_name; END IF;
      PERFORM pg_sleep(1.5);
    END;
  END LOOP;`;
}

function statement({ table, tableName, column, id }: Target, body: string): string {
  return `DO $might_contain$
DECLARE
  target regclass := ${table};
  table_name text := ${tableName};
  column_name text := ${column};
  id text := ${id};
  patience text := current_setting('lock_timeout');
  chatter text := current_setting('client_min_messages');
  is_new boolean;
  item record;
BEGIN
  PERFORM set_config('client_min_messages', 'warning', true), pg_advisory_xact_lock(${INSTALL_LOCK});
  -- Locking a catalog makes this session see what another has installed meanwhile.
  PERFORM FROM pg_depend LIMIT 1;${body}
  PERFORM set_config('client_min_messages', chatter, true);
EXCEPTION WHEN insufficient_privilege THEN
  RAISE insufficient_privilege USING MESSAGE = SQLERRM ||
    '. Run this as the owner of the table and of its feed, with CREATE on the database, or on the schema might_contain if that exists';
END $might_contain$`;
}

/** SQL for a text as a constant with no dollar sign, which would end the body of a function. */
function constant(text: string): string {
  return `'E' || replace(ltrim(quote_literal(${text}), 'E'), '$', chr(92) || '044')`;
}

/** Drops the objects of the feed `id`, and with them its triggers. */
const DROP = `EXECUTE replace('DROP FUNCTION IF EXISTS might_contain.write_#, might_contain.may_read_#,
          might_contain.inspect_#, might_contain.read_#, might_contain.tend_# CASCADE;
        DROP TABLE IF EXISTS might_contain.log_#, might_contain.state_#', '#', id);`;

/**
 * Whether the feed is whole: all its objects exist, they have one owner, and followers may read them. No trigger may
 * remain on another table that once had this table's name. Such a trigger would log the other table's keys, and would
 * keep that table from becoming a partition.
 */
const IS_WHOLE = `(SELECT count(to_regclass(name)) + count(to_regproc(name)) = 8
    FROM unnest('{log,state,keys,write,may_read,inspect,read,tend}'::text[]) kind, concat('might_contain.', kind, '_', id) name)
    AND (SELECT count(DISTINCT owner) <= 1 FROM (
      SELECT relowner FROM pg_class WHERE relnamespace = to_regnamespace('might_contain') AND right(relname, 16) = id
      UNION ALL SELECT proowner FROM pg_proc WHERE pronamespace = to_regnamespace('might_contain') AND right(proname, 16) = id
    ) objects (owner))
    AND has_table_privilege('public', to_regclass('might_contain.keys_' || id), 'SELECT')
    AND NOT EXISTS (${TREE} SELECT FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
      WHERE tgname = 'might_contain_' || id AND tgrelid <> target
      AND (relispartition AND tgparentid = 0 OR tgrelid NOT IN (SELECT relation FROM tree)))`;

/**
 * Revokes the rights that default privileges have granted. A role that may read the column keeps its right to read
 * the log, because that role's pg_dump would fail without it. If the table has row-level security, the log gets it
 * too: that also restricts `pg_read_all_data`, which needs no grant.
 */
const GUARD_LOG = `
  FOR item IN SELECT c.oid::regclass AS relation, grantee, privilege_type FROM pg_class c, aclexplode(relacl)
    WHERE relnamespace = to_regnamespace('might_contain') AND right(relname, 16) = id AND grantee <> relowner
    AND (privilege_type <> 'SELECT' OR relname = 'log_' || id AND NOT has_column_privilege(grantee, target, column_name::name::text, 'SELECT'))
  LOOP
    EXECUTE format('REVOKE %s ON %s FROM %s', item.privilege_type, item.relation,
      CASE item.grantee WHEN 0 THEN 'PUBLIC' ELSE item.grantee::regrole::text END);
  END LOOP;
  IF (SELECT relrowsecurity FROM pg_class WHERE oid = target)
    > (SELECT relrowsecurity FROM pg_class WHERE oid = to_regclass('might_contain.log_' || id))
  THEN${withTableLock("EXECUTE format('ALTER TABLE might_contain.log_%s ENABLE ROW LEVEL SECURITY', id);")}
  END IF;`;

// The trigger's WHEN is always true. It makes the trigger depend on the log, so that dropping the log drops the
// trigger. A trigger with no log would fail every write.
const INSTALL = `
  IF target IS NULL THEN RAISE USING MESSAGE = ${noTable('table_name')}; END IF;
  IF current_setting('server_version_num')::int < 130000 THEN RAISE 'A feed needs PostgreSQL 13 or later'; END IF;
  IF to_regnamespace('might_contain') IS NULL THEN
    CREATE SCHEMA might_contain;
    COMMENT ON SCHEMA might_contain IS ${SCHEMA_COMMENT};
  END IF;
  is_new := (${IS_WHOLE}) IS NOT TRUE;
  IF is_new THEN${withTableLock(DROP)}
    GRANT USAGE ON SCHEMA might_contain TO PUBLIC;
    EXECUTE format($objects$${WRITE_HEAD} AS %2$L$objects$, id,
      format($objects$${WRITE_BODY}$objects$, id, '"' || replace(column_name, '"', '""') || '"'));
    EXECUTE format($objects$${OBJECTS}
    $objects$, id, ${constant('table_name')}, ${constant('column_name')});
    EXECUTE format('COMMENT ON TABLE might_contain.log_%s IS %L', id, concat(table_name, '.', quote_ident(column_name)));
    EXECUTE replace('GRANT SELECT ON might_contain.keys_#, might_contain.state_# TO PUBLIC;
      GRANT EXECUTE ON FUNCTION might_contain.may_read_#, might_contain.inspect_#, might_contain.read_#, might_contain.tend_# TO PUBLIC;
      REVOKE ALL ON FUNCTION might_contain.write_# FROM PUBLIC', '#', id);
  END IF;
  EXECUTE format('SELECT problem FROM might_contain.inspect_%s(false)', id) INTO item;
  IF item.problem IS NOT NULL THEN RAISE USING MESSAGE = item.problem; END IF;${GUARD_LOG}
  -- Making a partition copies the trigger, for which the table's owner needs this right.
  FOR item IN SELECT relowner::regrole AS role FROM pg_class
    WHERE oid = target AND NOT has_function_privilege(relowner, format('might_contain.write_%s()', id), 'EXECUTE')
  LOOP
    EXECUTE format('GRANT EXECUTE ON FUNCTION might_contain.write_%s TO %s', id, item.role);
  END LOOP;${withTableLock(`FOR item IN ${TREE}
        SELECT relation::regclass FROM tree WHERE NOT EXISTS (
          SELECT FROM pg_trigger WHERE tgrelid = relation AND tgname = 'might_contain_' || id AND tgenabled = 'A')
      LOOP
        BEGIN
          EXECUTE format('CREATE TRIGGER might_contain_%1$s AFTER INSERT OR UPDATE ON %2$s
            FOR EACH ROW WHEN (''might_contain.log_%1$s''::regclass IS NOT NULL) EXECUTE FUNCTION might_contain.write_%1$s()', id, item.relation);
        EXCEPTION WHEN duplicate_object THEN NULL;
        END;
        EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER might_contain_%s', item.relation, id);
      END LOOP;`)}
  -- Under an older snapshot, installers would each start the state anew, and fail each other.
  IF is_new OR current_setting('transaction_isolation') = 'read committed' THEN
    EXECUTE format('SELECT might_contain.tend_%s()', id);
  END IF;`;

/** It also finds a feed that was installed when the table had another name. */
const REMOVE = `
  IF to_regnamespace('might_contain') IS NULL THEN RETURN; END IF;
  FOREACH id IN ARRAY id || ARRAY(SELECT right(relname, 16) FROM pg_trigger JOIN pg_class log
      ON relnamespace = to_regnamespace('might_contain') AND relname = 'log_' || right(tgname, 16)
    WHERE tgrelid = target AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = target)
    AND starts_with(reverse(obj_description(log.oid, 'pg_class')), reverse('.' || quote_ident(column_name))))
  LOOP${withTableLock(DROP)}
  END LOOP;
  IF obj_description(to_regnamespace('might_contain'), 'pg_namespace') = ${SCHEMA_COMMENT} THEN
    BEGIN
      DROP SCHEMA might_contain;
    EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN NULL;
    END;
  END IF;`;

/** The one statement that `installFeed` runs, for a migration. */
export function feedSql(options: PostgresFeedOptions): string {
  return statement(targetOf(options), INSTALL);
}

/**
 * Adds a trigger that logs a column's new values, in the schema `might_contain`. The table gains no column. It may be
 * run again, and by several processes at once: where all is in place, it changes nothing and does not lock the table.
 * A feed that is not whole is made anew.
 */
export async function installFeed(client: PostgresClient, options: PostgresFeedOptions): Promise<void> {
  await new Connection(client).execute(feedSql(options));
}

/** Drops the trigger and the log, if they are there. Filters that follow the feed then say "maybe". */
export async function removeFeed(client: PostgresClient, options: PostgresFeedOptions): Promise<void> {
  await new Connection(client).execute(statement(targetOf(options), REMOVE));
}
