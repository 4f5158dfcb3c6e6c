// Stands in for kernel/text-ends.ts, whose kernel does not fit the size budget of a browser bundle.

/** No key is ready, so the caller writes them one by one. */
export function findTextEnds(): number {
  return 0;
}
