import type { Key } from '../filter.js';
import { type Hashing, hashKey } from '../kernel/hash-key.js';
import { HashList } from './batches.js';
import type { Operation } from './shard.js';
import type { ShardedTable } from './sharded-table.js';

interface Caller {
  resolve(answer: boolean): void;
  reject(error: unknown): void;
}

/** Gathers the single calls of one tick into a batch. Each ends with its own command, whatever befalls the others. */
export class TickQueue {
  readonly #table: ShardedTable;
  readonly #hashing: Hashing;
  readonly #operation: Operation;
  readonly #hashes = new HashList();
  #callers: Caller[] = [];

  constructor(table: ShardedTable, hashing: Hashing, operation: Operation) {
    this.#table = table;
    this.#hashing = hashing;
    this.#operation = operation;
  }

  /** The answer for one key, which is hashed at once: the caller may then reuse its buffer. */
  ask(key: Key): Promise<boolean> {
    return new Promise((resolve, reject) => {
      hashKey(key, this.#hashing);
      this.#hashes.append(1);
      if (this.#callers.push({ resolve, reject }) === 1) queueMicrotask(() => this.#flush());
    });
  }

  #flush(): void {
    const callers = this.#callers;
    this.#callers = [];
    const listener = {
      answered(picked: number[], answers: Uint8Array): void {
        for (const index of picked) callers[index].resolve(answers[index] === 1);
      },
      failed(picked: number[], error: unknown): void {
        for (const index of picked) callers[index].reject(error);
      },
    };
    void this.#table.probe(this.#operation, this.#hashes.drain(), { listener });
  }
}
