import { closedError, FilterLostError } from '../../errors.js';
import type { Hashing } from '../../hashing/hashing.js';
import type { SourceFunction } from '../../sources/reread.js';
import { checkNotAborted, unlessAborted, withSignals } from '../../waiting/abort.js';
import { type Clock, waitOut } from '../../waiting/clock.js';
import { type Build, Builder, InterruptedError } from './builder.js';
import { Follower } from './follower.js';
import type { Loss, Reply, Server } from './server.js';

/** A snapshot is due when the stream after it is as large as the table, or this for a small one. */
const MIN_BACKLOG_BYTES = 524288;

/** How often a process that waits for another's build asks again. */
const WAIT_MILLISECONDS = 100;

/** After a failed repair the source is left in peace, for twice as long each time. */
const FIRST_RETRY_MILLISECONDS = 500;
const LAST_RETRY_MILLISECONDS = 30000;

const LOSSES: Record<Exclude<Loss, 'unbuilt'>, string> = {
  missing: 'was deleted or evicted from the server',
  failover: 'is on a server that restarted or took over, and may have lost keys',
  rollback: 'has lost keys in a rollback of the server',
  damage: 'is damaged on the server',
};

/** A kind of job that is started unasked, and when it may next be. */
interface Chore {
  retryAt: number;
  retryDelay: number;
}

function newChore(): Chore {
  return { retryAt: 0, retryDelay: FIRST_RETRY_MILLISECONDS };
}

/** What a process does for a filter unasked: it follows the stream, has it trimmed, and repairs a loss. */
export class BackgroundJobs {
  readonly follower: Follower;
  readonly source: SourceFunction | undefined;
  readonly #server: Server;
  readonly #clock: Clock;
  readonly #builder: Builder;
  readonly #onError: (error: unknown) => void;
  readonly #closing = new AbortController();
  /** The builds under way in this process, asked for or not. */
  readonly #jobs = new Set<Promise<unknown>>();
  /** False while the caller of `start` is there to be told of errors. */
  #started = false;
  #reportedLoss: Loss | undefined;
  /** What has been reported of the outage that is going on. A full server fails only every few calls. */
  readonly #reportedFailures = new Set<string>();
  /** Apart, so that the stream is trimmed between repairs that fail. */
  readonly #repairs = newChore();
  readonly #compactions = newChore();

  constructor(
    server: Server,
    clock: Clock,
    hashing: Hashing,
    source: SourceFunction | undefined,
    onError: (error: unknown) => void = console.error,
  ) {
    this.source = source;
    this.#server = server;
    this.#clock = clock;
    this.#onError = onError;
    this.follower = new Follower(server, clock, {
      caughtUp: (reply, recovered) => {
        if (recovered) this.#reportedFailures.clear();
        this.#tend(reply);
      },
      failed: (error) => {
        if (!this.#reportedFailures.has(String(error))) this.#report(error);
        this.#reportedFailures.add(String(error));
        if (error instanceof FilterLostError) this.#repair();
      },
    });
    // A stall is told even during `start`, whose caller would otherwise wait without a word.
    this.#builder = new Builder(server, clock, this.follower.mirror, hashing, (error) =>
      queueMicrotask(() => onError(error)),
    );
  }

  /** Loads the copy. With a source, it first sees a lost or never built filter built, here or elsewhere. */
  async start(callerSignal: AbortSignal | undefined): Promise<void> {
    const { follower, source } = this;
    const { signal } = this.#closing;
    const load = async (): Promise<void> => {
      await follower.catchUp();
      while (source && (follower.lost || follower.unsourced)) {
        checkNotAborted(signal);
        const built = await this.#builder
          .build({ source, signal, repair: true })
          .catch((error) => (error instanceof InterruptedError ? false : Promise.reject(error)));
        if (!built) await waitOut(this.#clock, WAIT_MILLISECONDS);
        await follower.catchUp();
      }
    };
    try {
      await unlessAborted(load(), callerSignal);
    } catch (error) {
      await unlessAborted(this.close(), callerSignal);
      throw error;
    }
    this.#started = true;
  }

  /** Builds from a source, after any build under way. Resolves when no process answers from the old table. */
  rebuild(build: Omit<Build, 'repair' | 'signal'>, callerSignal: AbortSignal | undefined): Promise<void> {
    const run = async ({ signal }: AbortController): Promise<void> => {
      checkNotAborted(signal);
      while (!(await this.#builder.build({ ...build, signal, repair: false }))) {
        await unlessAborted(waitOut(this.#clock, WAIT_MILLISECONDS), signal);
      }
      const visible = Promise.all([
        this.follower.catchUp(),
        waitOut(this.#clock, this.#server.settings.maxLag),
      ]);
      await unlessAborted(visible, callerSignal);
    };
    return this.#track(withSignals([this.#closing.signal, callerSignal], run));
  }

  /** Aborts the builds from a source, and resolves when nothing is left running. */
  async close(): Promise<void> {
    this.#closing.abort(closedError());
    await Promise.allSettled(this.#jobs);
    await this.follower.stop();
  }

  #track(job: Promise<void>): Promise<void> {
    this.#jobs.add(job);
    return job.finally(() => this.#jobs.delete(job));
  }

  #tend({ state, now }: Reply): void {
    const { mirror } = this.follower;
    if (this.#started && state.lost !== this.#reportedLoss) {
      this.#reportedLoss = state.lost;
      if (state.lost && state.lost !== 'unbuilt') this.#report(this.#lossError(state.lost));
    }
    if (state.claim && state.claim.expires > now) return;
    if (state.lost) this.#repair();
    const free = this.#jobs.size === 0 || this.#builder.stalled;
    if (
      free &&
      mirror.loaded &&
      state.backlog > Math.max(MIN_BACKLOG_BYTES, mirror.copy.table.bytes.length)
    ) {
      this.#startUnasked(this.#compactions, () => this.#builder.compact());
    }
  }

  #repair(): void {
    const { source } = this;
    if (!source || this.#jobs.size > 0) return;
    this.#startUnasked(this.#repairs, () =>
      this.#builder.build({ source, signal: this.#closing.signal, repair: true }),
    );
  }

  #startUnasked(chore: Chore, job: () => Promise<unknown>): void {
    if (!this.#started || this.#closing.signal.aborted || this.#clock.monotonic() < chore.retryAt) return;
    chore.retryAt = Number.POSITIVE_INFINITY;
    const done = (): void => {
      Object.assign(chore, newChore());
      this.follower.hurry();
    };
    const failed = (error: unknown): void => {
      chore.retryAt = this.#clock.monotonic() + chore.retryDelay;
      // A compaction that is due then gets the claim before another process's repair does.
      this.follower.hurry();
      if (error instanceof InterruptedError) return;
      chore.retryDelay = Math.min(2 * chore.retryDelay, LAST_RETRY_MILLISECONDS);
      this.#report(error);
    };
    void this.#track(job().then(done, failed));
  }

  #lossError(loss: keyof typeof LOSSES): FilterLostError {
    const remedy = this.source
      ? 'it is repaired from its source'
      : 'a process that has its source rebuilds it';
    return new FilterLostError(
      `Filter ${JSON.stringify(this.#server.name)} ${LOSSES[loss]}. It answers "maybe" until ${remedy}`,
    );
  }

  #report(error: unknown): void {
    // In a task of its own, so that a handler that throws cannot stop the follower.
    if (this.#started && !this.#closing.signal.aborted) queueMicrotask(() => this.#onError(error));
  }
}
