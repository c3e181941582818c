// A Cloudflare Worker. Wrangler gives an imported .wasm file as a compiled module.
import { fetchHandler } from './fetch-handler.js';
import { load } from './model.js';
import module from './model.wasm';

export default { fetch: fetchHandler(await load({ module })) };
