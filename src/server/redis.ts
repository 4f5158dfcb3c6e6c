// `might-contain/redis` under the `node` export condition.
import './index.js';

export * from '../redis/index.js';
