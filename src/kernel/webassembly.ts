// The only file that touches WebAssembly. Builds for hosts that reject it swap in no-webassembly.ts.
import { fromBase64 } from '../base64.js';

/** The memory of a kernel. */
export interface KernelMemory {
  readonly buffer: ArrayBuffer;
}

const PAGE_BYTES = 65536;

let modules: Map<string, WebAssembly.Module> | undefined;

/** A memory of at least `byteLength` bytes that never grows, or undefined if the host refuses. */
export function createMemory(byteLength: number): KernelMemory | undefined {
  const pages = Math.ceil(byteLength / PAGE_BYTES);
  try {
    return new WebAssembly.Memory({ initial: pages, maximum: pages });
  } catch {
    return undefined;
  }
}

/** The exports of a base64 module running on `memory`, or undefined if the host lacks SIMD or forbids compiling. */
export function instantiate<Exports>(binary: string, memory: KernelMemory): Exports | undefined {
  try {
    modules ??= new Map();
    const module = modules.get(binary) ?? new WebAssembly.Module(fromBase64(binary));
    modules.set(binary, module);
    return new WebAssembly.Instance(module, { env: { memory: memory as WebAssembly.Memory } })
      .exports as Exports;
  } catch {
    return undefined;
  }
}
