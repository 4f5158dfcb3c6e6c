// `might-contain/node`.
import './index.js';

export * from '../node/index.js';
