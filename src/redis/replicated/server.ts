// What a process can ask of the server. The rules on the other side are in script.ts.

import { type Clock, inTime } from '../../core/async/clock.js';
import { IncompatibleFiltersError } from '../../core/errors.js';
import { undoneError } from '../client/replicas.js';
import { CachedScript } from '../client/script.js';
import { failure } from '../manifest.js';
import type { Settings, SettingsStore, Shape } from './layout.js';
import { SCRIPT } from './script.js';

/** Why a filter may lack keys. */
export type Loss = 'unbuilt' | 'missing' | 'failover' | 'rollback' | 'damage';

/** A place in a filter's history. */
export interface Position {
  readonly head: number;
  readonly tag: string;
  readonly era: string;
}

/** The parts of the stored state that a client reads. */
export interface State extends Position {
  readonly generation: string;
  readonly shape: string;
  readonly blank?: true;
  readonly unsourced?: true;
  readonly lost?: Loss;
  readonly base: number;
  readonly backlog: number;
  readonly trimmed: number;
  readonly settledAt: number;
  readonly claim?: { expires: number; generation: string; base: number; chunks: number; shape?: string };
}

/** What the script answers. */
export interface Reply {
  readonly status: 'ok' | 'diverged' | 'busy' | 'needless' | 'revoked';
  /** The server's time, in milliseconds. */
  readonly now: number;
  readonly state: State;
  /** Of the stream, from after the caller's cursor. */
  readonly entries: string[];
  /** The one that was asked for, or empty. */
  readonly chunk: string;
}

/** What a copy needs next. */
export interface SyncRequest {
  /** The build that it follows, and the last entry that it has. */
  generation?: string;
  cursor?: number;
  /** The build whose snapshot it is loading, and the next chunk of that. */
  loading?: string;
  chunk?: number;
  /** The rough limit on the size of the entries. With 0, the reply has no entries and no chunk. */
  bytes: number;
  /** The end of the stream at the copy's last reply. `age` is the milliseconds since it first saw that end. */
  seen?: Position;
  age: number;
  /** A build that it could not read. */
  damaged?: string;
}

/** The request of each step. A `token` names one claim. */
interface Requests {
  create: { lost?: Loss };
  sync: SyncRequest;
  /** The answer is 'revoked' if there is nothing to go on with. */
  accept: object;
  claim: { token: string; generation?: string; seen?: Position; repair?: boolean; lasts?: number };
  renew: { token: string; stalled: boolean };
  release: { token: string };
  /** With its `shape`, other processes load the snapshot as it comes. */
  upload: { token: string; chunk: number; shape?: string };
  /** If `patient`, the answer is 'busy' while another process is loading. */
  commit: { token: string; chunks: number; patient?: boolean };
}

/** One filter on the server. */
export interface Server {
  readonly name: string;
  readonly settings: Settings;
  /** Runs one atomic step. Throws `FilterLostError` if, and only if, the key is gone. */
  run<Step extends keyof Requests>(step: Step, request: Requests[Step], payload?: string): Promise<Reply>;
  /** Resolves once the replicas, if the options ask for any, have the stream up to a position. */
  acknowledge?(position: Position): Promise<unknown> | undefined;
  /** The error for a key that no release can read. */
  corrupt(): Error;
}

/** A call with no reply by then is given up: its server may never answer. */
export function patienceOf({ maxLag }: Settings): number {
  return Math.max(5000, maxLag);
}

/** 64 random bits, in hexadecimal. */
export function randomToken(): string {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(16).padStart(16, '0');
}

/** Makes an empty filter, unless there is one. With `lost`, it gives no lease until it is built. */
export function createBlank(server: Server, shape: Shape, lost?: Loss): Promise<unknown> {
  return server.run('create', { lost }, JSON.stringify(shape));
}

function refusal(store: SettingsStore, status: string): Error {
  const { name } = store;
  if (status === 'missing') return store.absent();
  if (status === 'damaged') return store.corrupt();
  if (status === 'replaced')
    return failure(name, 'was made anew with other settings. Open it again', IncompatibleFiltersError);
  return new TypeError(`The client must resolve to the server's reply, not ${JSON.stringify(status)}`);
}

/** The filter with these settings, through a client. */
export function redisServer(store: SettingsStore, settings: Settings, clock: Clock): Server {
  const script = new CachedScript(store.connection, SCRIPT);
  const patience = patienceOf(settings);
  const { watch, key } = store;
  const argumentsOf = (step: string, request: object, payload = ''): string[] => {
    const { changedAt = 0, lostAt = 0, acknowledged } = watch.ledger;
    const ledger = step === 'create' ? JSON.stringify(watch.ledger) : undefined;
    const fields = { step, nonce: randomToken(), changedAt, lostAt, acknowledged, ledger, ...request };
    return [settings.text, JSON.stringify(fields), payload];
  };
  return {
    name: store.name,
    settings,
    corrupt: () => store.corrupt(),
    acknowledge({ head, tag, era }) {
      if (!watch.replicas) return undefined;
      const command = script.command(key, [
        ...argumentsOf('touch', { seen: { head, tag, era } }),
        watch.touchGate,
      ]);
      const check = async (reply: unknown): Promise<void> => {
        if (!String(reply).startsWith('ok')) throw undoneError();
      };
      return watch.replicas.acknowledge([{ key, command, check }]);
    },
    async run(step, request, payload) {
      const running = watch.run(script, key, () => argumentsOf(step, request, payload));
      const reply = await inTime(clock, patience, running, () => store.silence(patience));
      const [status, now, state, entries, chunk = ''] = String(reply).split('\n');
      if (state === undefined) throw refusal(store, status);
      return {
        status: status as Reply['status'],
        now: Number(now),
        state: JSON.parse(state),
        entries: entries ? entries.split(' ') : [],
        chunk,
      };
    },
  };
}
