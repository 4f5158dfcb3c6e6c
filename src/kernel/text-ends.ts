// The portable builds swap this file for its twin in stand-ins/.
import { TEXT_BINARY } from './binaries.js';
import { kernelOn } from './instances.js';
import { scratchMemory } from './scratch.js';

/** `findTextEnds` of assembly/text.ts, or 0 if it cannot run. */
export function findTextEnds(count: number): number {
  const kernel = kernelOn<{ findTextEnds: typeof findTextEnds }>(scratchMemory, TEXT_BINARY);
  return kernel ? kernel.findTextEnds(count) : 0;
}
