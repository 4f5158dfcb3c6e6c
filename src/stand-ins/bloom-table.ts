// Stands in for tables/bloom-table.ts, whose kernel does not fit the size budget of a browser bundle.
export { PlainBloomTable as BloomTable } from '../tables/plain-bloom-table.js';
