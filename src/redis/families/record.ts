// The manifest of an expiring filter or a group: one string of JSON. Part of the stored layouts.
import { checkKnownOptions, checkNumber, isIntegerIn } from '../../arguments.js';
import type { FilterOptions } from '../../filter.js';
import { Hashing } from '../../hashing/hashing.js';
import { checkRequest, DEFAULT_ERROR_RATE } from '../../sizing/limits.js';
import { type Connection, checkPrimary, connectionOf, type RedisClient, runScript } from '../connection.js';
import { checkName } from '../key-names.js';
import type { Layout } from '../layout.js';
import {
  checkCompatible,
  decodeManifest,
  hasValidShape,
  identityOf,
  lost,
  type Request,
  randomId,
} from '../manifest.js';
import { type ReplicaOptions, Replicas } from '../replicas.js';
import { ONLY_ON_PRIMARY } from './scripts.js';

const VERSION = 1;

/** About 300 years, which keeps a deadline within a header's 46 bits. */
const MAX_TTL = 1e13;

const MAX_STAMP = 2 ** 32 - 1;

const CLASS_NAMES = { expiring: 'RedisExpiringFilter', group: 'RedisFilterGroup' };

/** The options of `open`. */
const OPEN_OPTIONS = ['hasher', 'replicas', 'replicaTimeout'];

/** The options of `create`. */
export const CREATE_OPTIONS = ['capacity', 'errorRate', 'ttl', 'seed', 'keyType', ...OPEN_OPTIONS];

/** Which of the two it is. The word is in the names of its keys. */
export type FamilyKind = keyof typeof CLASS_NAMES;

/** What was asked for. */
export interface FamilyRequest extends Request {
  readonly ttl?: number | undefined;
}

/** Everything but the bits. The layout is that of one window, or of one member. */
export interface FamilyManifest extends FamilyRequest, Layout {
  /** Random. It tells these parts from those of another filter that had the same name. */
  readonly id: number;
  /** False until every shard has been allocated. */
  readonly ready: boolean;
}

/** The text gets a prefix, so that a client that parses replies leaves it as it is. */
const READ = `${ONLY_ON_PRIMARY}
local text = redis.call('get', KEYS[1])
return text and '=' .. text or '-'`;

/** Runs a command on the manifest if its id is `ARGV[1]`. */
const IF_SAME = `
local text = redis.call('get', KEYS[1])
if text and cjson.decode(text).id == ARGV[1] + 0 then redis.call(ARGV[2], KEYS[1], unpack(ARGV, 3)) end
return 0`;

const isTtl = (ttl: unknown): boolean => typeof ttl === 'number' && ttl >= 1 && ttl <= MAX_TTL;

function isValid(kind: FamilyKind, manifest: FamilyManifest): boolean {
  const { id, ttl, shards } = manifest;
  return (
    isIntegerIn(id, 1, MAX_STAMP) &&
    hasValidShape(manifest) &&
    (kind === 'group' ? shards === 1 && (ttl === undefined || isTtl(ttl)) : isTtl(ttl))
  );
}

/** Checks the options of `create` that are stored, and gives them in that form. */
export function requestOf(
  kind: FamilyKind,
  options: FilterOptions & { capacity: number; errorRate?: number; ttl?: number },
): FamilyRequest {
  const { capacity, errorRate = DEFAULT_ERROR_RATE, ttl } = options;
  checkRequest(capacity, errorRate);
  if (kind === 'expiring' || ttl !== undefined) {
    checkNumber('ttl', ttl, isTtl(ttl), `from 1 to ${MAX_TTL} milliseconds`);
  }
  return { capacity, errorRate, ttl, ...identityOf(new Hashing(options)) };
}

/** The manifest with one name, and the way to its server. */
export class ManifestRecord {
  readonly connection: Connection;
  readonly name: string;
  readonly kind: FamilyKind;
  readonly key: string;
  readonly replicas: Replicas | undefined;

  /** Throws if `options` has any but the `known` ones. */
  constructor(
    client: RedisClient,
    name: string,
    kind: FamilyKind,
    options: ReplicaOptions = {},
    known = OPEN_OPTIONS,
  ) {
    this.connection = connectionOf(client);
    checkName(name);
    checkKnownOptions(options, known);
    this.replicas = Replicas.of(this.connection, options);
    this.name = name;
    this.kind = kind;
    this.key = `${name}:${kind}:manifest`;
  }

  /** The advice for a name that holds what cannot be used. */
  get wayOut(): string {
    return `Use another name, or clear this one with ${CLASS_NAMES[this.kind]}.destroy`;
  }

  /** Undefined if there is none. */
  async read(): Promise<FamilyManifest | undefined> {
    const text = String(await runScript(this.connection, READ, this.key));
    return text === '-' ? undefined : this.#decode(text.slice(1));
  }

  /** The manifest, which must be there. */
  async open(): Promise<FamilyManifest> {
    await checkPrimary(this.connection, this.key);
    const manifest = await this.read();
    if (manifest) return manifest;
    throw lost(
      this.name,
      'is not on the server: it was never made, or is gone. Check the name, or create it',
    );
  }

  /** The manifest, which must match `request`. If there is none, and no `hasRemains` either, it is made. */
  async create(
    request: FamilyRequest,
    layout: Layout,
    hasRemains: () => Promise<boolean> = async () => false,
  ): Promise<FamilyManifest> {
    await checkPrimary(this.connection, this.key);
    let manifest = await this.read();
    if (!manifest) {
      const id = ((randomId() / 2) % MAX_STAMP) + 1;
      if (!(await hasRemains()))
        await this.offer({ id, ready: this.kind === 'group', ...request, ...layout });
      // The manifest comes before the parts, so if they are a racing worker's it is there by now.
      manifest = await this.read();
    }
    if (!manifest) throw lost(this.name, `has lost its manifest. ${this.wayOut}`);
    checkCompatible(this.name, manifest, request);
    return manifest;
  }

  /** Stores a manifest, unless there is one. */
  async offer(manifest: FamilyManifest): Promise<void> {
    await this.connection(['set', this.key, this.#encode(manifest), 'nx']);
  }

  /** Records that every shard has been allocated. */
  async markReady(manifest: FamilyManifest): Promise<void> {
    const text = this.#encode({ ...manifest, ready: true });
    await runScript(this.connection, IF_SAME, this.key, manifest.id, 'set', text);
  }

  /** Deletes the manifest: with `only`, not that of another filter. */
  async remove(only?: FamilyManifest): Promise<void> {
    if (only) await runScript(this.connection, IF_SAME, this.key, only.id, 'unlink');
    else await this.connection(['unlink', this.key]);
  }

  #encode(manifest: FamilyManifest): string {
    return JSON.stringify({ format: `might-contain/redis-${this.kind}`, version: VERSION, ...manifest });
  }

  #decode(text: string): FamilyManifest {
    return decodeManifest(this.key, text, {
      format: `might-contain/redis-${this.kind}`,
      versions: [VERSION],
      wayOut: this.wayOut,
      decode: (fields: FamilyManifest) => (isValid(this.kind, fields) ? fields : undefined),
    });
  }
}
