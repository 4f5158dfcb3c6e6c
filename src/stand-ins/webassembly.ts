// Stands in for kernel/webassembly.ts in the build for hosts that reject runtime compilation.

/** There is never a memory. */
export function createMemory(): false {
  return false;
}

/** There is never a kernel. */
export function instantiate(): false {
  return false;
}
