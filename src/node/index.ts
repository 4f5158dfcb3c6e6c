export { type PublishListOptions, type PublishListResult, publishList } from './list/publish.js';
export { loadFilter } from './load.js';
export { type BuildFileOptions, type BuildProgress, buildFilterFile } from './paged/build.js';
export { openFilter } from './paged/open.js';
export { saveFilter } from './save.js';
