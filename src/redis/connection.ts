// One way to send a command, whichever client the caller brings. No client is imported.
import { wrongType } from '../arguments.js';

/**
 * Sends one command to the primary that holds `key`, and resolves to its reply or rejects with its error.
 * `command` is the name and then the arguments, with the key already in its place.
 */
export type RedisSend = (command: string[], key: string) => PromiseLike<unknown>;

/** A client of ioredis, iovalkey or node-redis, standalone or cluster; or for any other, a `RedisSend`. */
export type RedisClient = RedisSend | { sendCommand(...args: never[]): unknown };

/** Sends a command whose one key is at `keyAt`. The array is the connection's to change. */
export type Connection = (command: string[], keyAt?: number) => PromiseLike<unknown>;

/** The parts of ioredis and iovalkey that are used. */
interface IoRedis {
  readonly isCluster?: boolean;
  readonly options?: {
    keyPrefix?: unknown;
    scaleReads?: unknown;
    role?: string;
    readOnly?: boolean;
    enableAutoPipelining?: boolean;
  };
  call(name: string, args: string[]): Promise<unknown>;
  pipeline(commands: string[][]): { exec(): Promise<[error: Error | null, reply: unknown][]> };
}

/** The parts of node-redis's client, pool, cluster and sentinel that are used. */
interface NodeRedis {
  readonly options?: { readonly?: boolean };
  readonly _options?: { useReplicas?: boolean };
  readonly _keyPrefix?: unknown;
  readonly getSlotMaster?: unknown;
  readonly getMasterNode?: unknown;
  sendCommand(...args: unknown[]): Promise<unknown>;
}

function replicaError(cause: string): TypeError {
  return new TypeError(
    `The client ${cause}, and a replica that lags answers "absent" for keys that were added. Give the filter a client that uses only primaries`,
  );
}

function checkClusterPrefix(prefix: string): void {
  if (prefix.includes('{')) {
    throw new RangeError(
      `The client's keyPrefix ${JSON.stringify(prefix)} has a brace, which would put every shard in one cluster slot. Give the filter a client without it`,
    );
  }
}

function ioRedisConnection(client: IoRedis): Connection {
  const {
    keyPrefix = '',
    scaleReads = 'master',
    role,
    readOnly,
    enableAutoPipelining,
  } = client.options ?? {};
  if (scaleReads !== 'master') throw replicaError('has scaleReads set');
  if (role && role !== 'master') throw replicaError(`has role ${role}`);
  if (readOnly) throw replicaError('has readOnly set');
  if (client.isCluster) checkClusterPrefix(String(keyPrefix));
  const groupsByFirstArgument = client.isCluster && enableAutoPipelining;
  return (command, keyAt = 1) => {
    if (keyAt === 1 || !groupsByFirstArgument) return client.call(command.shift() as string, command);
    // Automatic pipelines of iovalkey and ioredis 5 take a script's text for its key, and so mix masters.
    return client
      .pipeline([command])
      .exec()
      .then(([[error, reply]]) => (error ? Promise.reject(error) : reply));
  };
}

function nodeRedisConnection(client: NodeRedis): Connection {
  if (client._options?.useReplicas) throw replicaError('has useReplicas set');
  if (client.options?.readonly) throw replicaError('has readonly set');
  // Raw commands skip node-redis's keyPrefix, and a filter must have the same keys through every client.
  const prefix = String(client._keyPrefix ?? '');
  if (client.getSlotMaster) checkClusterPrefix(prefix);
  return (command, keyAt = 1) => {
    command[keyAt] = prefix + command[keyAt];
    // `false` says that the command is not read-only, which keeps it off replicas.
    if (client.getSlotMaster) return client.sendCommand(command[keyAt], false, command);
    return client.getMasterNode ? client.sendCommand(false, command) : client.sendCommand(command);
  };
}

/** The connection through a client. Command names must be in lower case, or iovalkey misroutes them. */
export function connectionOf(client: RedisClient): Connection {
  if (typeof client === 'function') return (command, keyAt = 1) => client(command, command[keyAt]);
  if (typeof client?.sendCommand !== 'function') {
    throw wrongType('client', 'an ioredis, iovalkey or node-redis client, or a send function', client);
  }
  return 'call' in client
    ? ioRedisConnection(client as unknown as IoRedis)
    : nodeRedisConnection(client as NodeRedis);
}

/** Runs a Lua script on one key, which the script knows as `KEYS[1]`. */
export async function runScript(
  connection: Connection,
  script: string,
  key: string,
  ...args: (string | number)[]
): Promise<unknown> {
  return connection(['eval', script, '1', key, ...args.map(String)], 3);
}

/** Throws if the server that answers for `key` says that it is a replica. */
export async function checkPrimary(connection: Connection, key: string): Promise<void> {
  // A script, so that it is routed by the key. An ACL may forbid it; a dead connection fails the next command.
  const info = await runScript(connection, "return redis.call('info', 'replication')", key).catch(() => '');
  if (/^role:(slave|replica)/m.test(String(info))) throw replicaError('is connected to a replica');
}
