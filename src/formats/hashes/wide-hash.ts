import { keyBuffer, scratchMemory } from '../../kernel/scratch.js';
import { instantiate } from '../../kernel/webassembly.js';

/** What each hash module in ../../kernel/assembly exports: it hashes the key at the start of `keyBuffer`. */
interface HashExports {
  hash(length: number): void;
}

/** Writes the hash of the first `length` bytes of `key` to the start of `hashes`. */
type PlainHash = (key: DataView, length: number) => void;

/**
 * A hash made of 64-bit multiplications. Each is one instruction in WebAssembly and a dozen in halves, so
 * the plain version serves only hosts without it and keys too long for the scratch memory.
 */
export class WideHash {
  private readonly binary: string;
  private readonly plain: PlainHash;
  /** Undefined until first used; null where the plain version runs. */
  private kernel: HashExports['hash'] | null | undefined;

  constructor(binary: string, plain: PlainHash) {
    this.binary = binary;
    this.plain = plain;
  }

  /** Writes the hash of the first `length` bytes of `key` to the start of `hashes`. */
  run(key: DataView, length: number): void {
    if (this.kernel === undefined) {
      this.kernel = (scratchMemory && instantiate<HashExports>(this.binary, scratchMemory)?.hash) ?? null;
    }
    if (this.kernel !== null && key === keyBuffer.view) this.kernel(length);
    else this.plain(key, length);
  }
}
