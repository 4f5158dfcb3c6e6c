// `might-contain/postgres` under the `node` export condition.
import './index.js';

export * from '../postgres/index.js';
