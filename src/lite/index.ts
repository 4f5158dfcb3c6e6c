export { BloomFilter } from './bloom.js';
