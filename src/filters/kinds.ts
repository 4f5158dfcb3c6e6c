// The list of kinds. The main entry, `filterFromBytes`, `compareFilters`, the CLI and the contract suite follow from it.

export * from './binary-fuse.js';
export * from './blocked-bloom.js';
export * from './bloom.js';
export * from './counting-bloom.js';
export * from './cuckoo.js';
export * from './exact.js';
export * from './expiring-bloom.js';
export * from './quotient.js';
export * from './ribbon.js';
export * from './scalable-bloom.js';
