// The only file that touches WebAssembly. Builds for hosts that reject it swap it for its twin in stand-ins/.

/** The memory of a kernel. */
export interface KernelMemory {
  readonly buffer: ArrayBuffer;
}

const PAGE_BYTES = 65536;

/** A memory of at least `byteLength` bytes, or false if the host refuses. */
export function createMemory(byteLength: number): KernelMemory | false {
  try {
    return new WebAssembly.Memory({ initial: Math.ceil(byteLength / PAGE_BYTES) });
  } catch {
    return false;
  }
}

/** The exports of a module, given in hex, running on `memory`; or false if the host lacks SIMD or forbids compiling. */
export function instantiate<Exports>(binary: string, memory: KernelMemory): Exports | false {
  try {
    const bytes = Uint8Array.from(binary.match(/../g) as string[], (byte) => Number(`0x${byte}`));
    const env = { memory: memory as WebAssembly.Memory };
    return new WebAssembly.Instance(new WebAssembly.Module(bytes), { env }).exports as Exports;
  } catch {
    return false;
  }
}
