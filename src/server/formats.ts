// `might-contain/formats` under the `node` export condition.
import './index.js';

export * from '../formats/index.js';
