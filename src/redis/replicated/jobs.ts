import { checkNotAborted, unlessAborted, withSignals } from '../../core/async/abort.js';
import { Backoff, Reporter } from '../../core/async/background.js';
import { type Clock, waitOut } from '../../core/async/clock.js';
import { Lifetime } from '../../core/async/lifetime.js';
import { FilterLostError } from '../../core/errors.js';
import type { Hashing } from '../../core/hashing/hashing.js';
import type { SourceFunction } from '../../core/sources/reread.js';
import { lost } from '../manifest.js';
import { DesertedError } from '../servers/watch.js';
import { type Build, Builder, InterruptedError, withKey } from './builder.js';
import { Follower } from './follower.js';
import type { Loss, Reply, Server } from './server.js';

/** A snapshot is due when the stream after it is as large as the table, and at least this large. */
const MIN_BACKLOG_BYTES = 524288;

const WAIT_MILLISECONDS = 100;

const LOSSES: Record<Exclude<Loss, 'unbuilt'>, string> = {
  missing: 'was deleted or evicted from the server',
  failover: 'is on a server that restarted or took over, and may have lost keys',
  rollback: 'has lost keys in a rollback of the server',
  damage: 'is damaged on the server',
};

/** What a process does for a filter unasked: it follows the stream, has it trimmed, and repairs a loss. */
export class BackgroundJobs {
  readonly lifetime = new Lifetime();
  readonly follower: Follower;
  readonly source: SourceFunction | undefined;
  readonly #server: Server;
  readonly #clock: Clock;
  readonly #builder: Builder;
  readonly #reporter: Reporter;
  #reportedLoss: Loss | undefined;
  /** Separate backoffs, so that the stream is trimmed between repairs that fail. */
  readonly #repairs: Backoff;
  readonly #compactions: Backoff;

  constructor(
    server: Server,
    clock: Clock,
    hashing: Hashing,
    source: SourceFunction | undefined,
    onError?: (error: unknown) => void,
  ) {
    this.source = source;
    this.#server = server;
    this.#clock = clock;
    this.#reporter = new Reporter(onError);
    this.#repairs = new Backoff(clock);
    this.#compactions = new Backoff(clock);
    this.follower = new Follower(server, clock, {
      caughtUp: (reply, recovered) => {
        if (recovered) this.#reporter.recovered();
        this.#tend(reply);
      },
      failed: (error) => {
        this.#reporter.reportOnce(error);
        if (error instanceof FilterLostError) this.#repair();
      },
    });
    // A stall is told even during `start`, whose caller would otherwise wait without a word.
    this.#builder = new Builder(server, clock, this.follower.mirror, hashing, (error) =>
      this.#reporter.report(error, true),
    );
  }

  /** Loads the copy. With a source, it first builds a lost or unbuilt filter, or waits for another process to. */
  async start(callerSignal: AbortSignal | undefined): Promise<void> {
    const { follower, source } = this;
    const { signal } = this.lifetime;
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
      // A process can start while a replica is away. It says "maybe" until that is back.
      await unlessAborted(
        load().catch((error) => error instanceof DesertedError || Promise.reject(error)),
        callerSignal,
      );
    } catch (error) {
      await unlessAborted(this.close(), callerSignal);
      throw error;
    }
    this.#reporter.listening = true;
  }

  /** Builds from a source, after any build under way. Resolves when no process answers from the old table. */
  rebuild(build: Omit<Build, 'repair' | 'signal'>, callerSignal: AbortSignal | undefined): Promise<void> {
    const run = async ({ signal }: AbortController): Promise<void> => {
      checkNotAborted(signal);
      // This process first reports what it saw of a filter that is gone, or that could mark the new build lost.
      const { follower } = this;
      await unlessAborted(
        withKey(this.#server, follower.mirror, () => follower.catchUp()),
        signal,
      );
      while (!(await this.#builder.build({ ...build, signal, repair: false }))) {
        await unlessAborted(waitOut(this.#clock, WAIT_MILLISECONDS), signal);
      }
      await Promise.all([follower.catchUp(), waitOut(this.#clock, this.#server.settings.maxLag)]);
    };
    return this.lifetime.run(() => withSignals([this.lifetime.signal, callerSignal], run));
  }

  /** Goes on with what the server has, or with an empty filter if it has none. */
  async accept(): Promise<void> {
    const accept = (): Promise<Reply> => this.#server.run('accept', {});
    const { status } = await withKey(this.#server, this.follower.mirror, accept);
    if (status !== 'ok')
      throw lost(
        this.#server.name,
        'is damaged or has never been built, so there is nothing to go on with. Call rebuild(source)',
      );
    await this.follower.catchUp();
  }

  /** Aborts the builds from a source, and resolves when nothing is left running. */
  close(): Promise<void> {
    this.#reporter.listening = false;
    return this.lifetime.close(() => this.follower.stop());
  }

  #tend({ state, now }: Reply): void {
    const { mirror } = this.follower;
    if (this.#reporter.listening && state.lost !== this.#reportedLoss) {
      this.#reportedLoss = state.lost;
      if (state.lost && state.lost !== 'unbuilt') this.#reporter.report(this.#lossError(state.lost));
    }
    if (state.claim && state.claim.expires > now) return;
    if (state.lost) this.#repair();
    const free = this.lifetime.calls === 0 || this.#builder.stalled;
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
    if (!source || this.lifetime.calls > 0) return;
    this.#startUnasked(this.#repairs, () =>
      this.#builder.build({ source, signal: this.lifetime.signal, repair: true }),
    );
  }

  #startUnasked(backoff: Backoff, job: () => Promise<unknown>): void {
    if (!this.#reporter.listening || !backoff.begin()) return;
    const failed = (error: unknown): void => {
      const interrupted = error instanceof InterruptedError;
      backoff.failed(!interrupted);
      if (!interrupted) this.#reporter.report(error);
    };
    // After a failure, a compaction that is due then gets the claim before another process's repair does.
    void this.lifetime.run(() =>
      job()
        .then(() => backoff.succeeded(), failed)
        .then(() => this.follower.hurry()),
    );
  }

  #lossError(loss: keyof typeof LOSSES): Error {
    const remedy = this.source
      ? 'it is repaired from its source'
      : 'rebuild(source) mends it, or acceptLoss() goes on with what is there';
    return lost(this.#server.name, `${LOSSES[loss]}. It answers "maybe" until ${remedy}`);
  }
}
