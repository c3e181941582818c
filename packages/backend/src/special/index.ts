export { i0e, i1e } from './bessel.js';
export { betainc, digamma, gammainc, gammaincc, lbeta, lgamma } from './gamma.js';
export { log1mexp, xlog1py, xlogy } from './logarithms.js';
export { erf, erfc, erfinv, logNdtr, ndtr, ndtri } from './normal.js';
