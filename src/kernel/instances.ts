import { instantiate, type KernelMemory } from './webassembly.js';

const instances = /* @__PURE__ */ new WeakMap<KernelMemory, Map<string, unknown>>();

/** The exports of a module on `memory`, instantiated once. False if there is no memory, or the host refused. */
export function kernelOn<Exports>(memory: KernelMemory | false | undefined, binary: string): Exports | false {
  if (!memory) return false;
  const byBinary = instances.get(memory) ?? new Map<string, unknown>();
  if (!byBinary.has(binary)) instances.set(memory, byBinary.set(binary, instantiate(binary, memory)));
  return byBinary.get(binary) as Exports | false;
}
