// Stands in for webassembly.ts in the build for hosts that reject runtime compilation.

/** There is never a memory. */
export function createMemory(): undefined {
  return undefined;
}

/** There is never a kernel. */
export function instantiate(): undefined {
  return undefined;
}
