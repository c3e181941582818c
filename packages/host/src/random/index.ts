export { bits, fillNormal, fillUniform, permutation } from './draws.js';
export { foldIn, isKey, key, split } from './keys.js';
