// Starts real Redis servers on free loopback ports, for the tests, the example and the benchmark.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { freePorts, HOST, killOnExit, skipWithout, waitFor } from './servers.mjs';

export { waitFor };

const SLOTS = 16384;
/** Set REDIS_SERVER to run another build, such as `valkey-server`. */
const PROGRAM = process.env.REDIS_SERVER ?? 'redis-server';

/** Whether tests that need a server must skip. Says why if so, and under CI throws instead. */
export function redisIsMissing() {
  if (!spawnSync(PROGRAM, ['--version']).error) return false;
  const reason = `${PROGRAM} is not on PATH: install Redis, or name a server program in REDIS_SERVER`;
  return skipWithout('Redis', reason);
}

class Server {
  host = HOST;
  /** An ioredis connection to this one server, for setting it up and looking inside. */
  admin;
  #directory = mkdtempSync(join(tmpdir(), 'might-contain-redis-'));
  #settings;
  #sentinel;
  #child;

  constructor(port, { sentinel, ...settings }) {
    this.#sentinel = sentinel;
    this.port = port;
    this.inCluster = 'cluster-enabled' in settings;
    this.url = `redis://${HOST}:${port}`;
    this.#settings = {
      bind: HOST,
      port,
      dir: this.#directory,
      ...(sentinel ? {} : { save: '' }),
      ...settings,
    };
  }

  /** Starts the process, or after `kill` starts it again on the same port and files. */
  async start() {
    const flags = Object.entries(this.#settings).flatMap(([name, value]) => [`--${name}`, `${value}`]);
    const child = spawn(PROGRAM, [...this.#sentinelFlags(), ...flags], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    this.#child = child;
    killOnExit(child, 'SIGKILL');
    await new Promise((resolve, reject) => {
      let log = '';
      child.stdout.on('data', (text) => {
        log += text;
        if (/Ready to accept connections|\+monitor/.test(log)) resolve();
      });
      child.once('error', reject);
      child.once('close', () => reject(new Error(`${PROGRAM} stopped while starting:\n${log}`)));
    });
    this.admin = new Redis(this.url);
  }

  /** A Sentinel takes its settings from a file, where it also keeps its state. */
  #sentinelFlags() {
    if (!this.#sentinel) return [];
    const file = join(this.#directory, 'sentinel.conf');
    writeFileSync(file, this.#sentinel.map((line) => `sentinel ${line}\n`).join(''));
    return [file, '--sentinel'];
  }

  /** Ends the process as a crash would, with no chance to save. */
  async kill() {
    this.admin?.disconnect();
    if (this.#child.kill('SIGKILL')) await once(this.#child, 'close');
  }

  /** Ends the process and deletes its files. */
  async stop() {
    await this.kill();
    rmSync(this.#directory, { recursive: true, force: true });
  }
}

async function launch(settingsFor, attempts = 3) {
  const [port, sparePort] = await freePorts(2);
  const server = new Server(port, settingsFor(sparePort));
  try {
    await server.start();
    return Object.assign(server, { sparePort });
  } catch (error) {
    await server.stop();
    // Another process can take a port between our finding it and the server's binding it.
    if (attempts > 1 && /already in use/.test(error.message)) return launch(settingsFor, attempts - 1);
    throw error;
  }
}

/**
 * A standalone server without persistence: `{ url, host, port, admin, kill(), start(), stop() }`.
 * `settings` are those of redis.conf, such as `{ appendonly: 'yes' }`.
 */
export function startServer(settings = {}) {
  return launch(() => settings);
}

/** Makes `replica` follow `primary`, and waits until it acknowledges writes. */
export async function follow(replica, primary) {
  await primary.admin.config('SET', 'repl-diskless-sync-delay', 0);
  // A ping gives the replica something to acknowledge.
  await primary.admin.config('SET', 'repl-ping-replica-period', 1);
  if (replica.inCluster) {
    const id = await primary.admin.cluster('MYID');
    await replica.admin.cluster('MEET', HOST, primary.port, primary.sparePort);
    await waitFor('the replica to meet its primary', () =>
      replica.admin.cluster('REPLICATE', id).catch(() => false),
    );
  } else {
    await replica.admin.replicaof(HOST, primary.port);
  }
  const online = new RegExp(`port=${replica.port},state=online,offset=[1-9]`);
  await waitFor('the replica', async () => online.test(await primary.admin.info('replication')));
}

/** A Sentinel that watches `primary` under the name `group`, and decides alone. */
export function startSentinel(primary, group) {
  return launch(() => ({ sentinel: [`monitor ${group} ${HOST} ${primary.port} 1`] }));
}

/** A server that belongs to no cluster yet. */
export function startNode(settings = {}) {
  return launch((bus) => ({ 'cluster-enabled': 'yes', 'cluster-port': bus, ...settings }));
}

/** A cluster of three masters with equal ranges of slots: `{ url, nodes, stop() }`. `url` is the first node's. */
export async function startCluster(settings = {}) {
  const nodes = [];
  const stop = () => Promise.all(nodes.map((node) => node.stop()));
  try {
    for (let index = 0; index < 3; index++) {
      const node = await startNode(settings);
      const [first, end] = [index, index + 1].map((third) => Math.round((third * SLOTS) / 3));
      nodes.push(node);
      await node.admin.cluster('ADDSLOTSRANGE', first, end - 1);
      await node.admin.cluster('SET-CONFIG-EPOCH', index + 1);
      for (const other of nodes.slice(0, index)) {
        await node.admin.cluster('MEET', HOST, other.port, other.sparePort);
      }
    }
    for (const { admin } of nodes) {
      await waitFor('the cluster', async () => (await admin.cluster('INFO')).includes('cluster_state:ok'));
    }
  } catch (error) {
    await stop();
    throw error;
  }
  return { url: nodes[0].url, nodes, stop };
}
