import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, extname } from 'node:path';
import { build, type BuildOptions } from 'esbuild';
import { ROOT } from '../testing/root.js';

/** Files by their path on a server. */
export type Site = Map<string, Uint8Array | string>;

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
};
const ISOLATION = { 'cross-origin-opener-policy': 'same-origin', 'cross-origin-embedder-policy': 'require-corp' };

/** Bundles for browsers, in memory. */
export async function bundle(options: BuildOptions): Promise<Site> {
  const settings = { bundle: true, format: 'esm', target: 'es2022', absWorkingDir: ROOT, outdir: 'site' } as const;
  const { outputFiles } = await build({ ...settings, ...options, write: false });
  return new Map(outputFiles.map(({ path, contents }) => [`/${basename(path)}`, contents]));
}

/** Serves on a free port of loopback. `isolated` sends the headers of cross-origin isolation. */
export async function serve(site: Site, { isolated = false } = {}): Promise<{ url: string; server: Server }> {
  const server = createServer((request, response) => {
    const path = (request.url ?? '').split('?')[0].replace(/\/$/, '/index.html');
    const headers = { 'content-type': TYPES[extname(path)] ?? 'text/plain', ...(isolated && ISOLATION) };
    response.writeHead(site.has(path) ? 200 : 404, headers).end(site.get(path));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, server };
}
