import { fileURLToPath } from 'node:url';

/** The checkout, as the built tools find it. */
export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
