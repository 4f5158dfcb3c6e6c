export { loadFilter } from './load.js';
export { saveFilter } from './save.js';
