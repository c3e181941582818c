export const LOG_PI = 1.1447298858494002;
export const LOG_TWO_PI = 1.8378770664093453;
export const EULER_GAMMA = 0.5772156649015329;

/** The smallest float32 that no backend flushes to zero. */
export const TINY = 1.2e-38;

/** The largest float32 under 1. */
export const ALMOST_ONE = 1 - 2 ** -24;
