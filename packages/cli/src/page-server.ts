// Serves the page's static files, on the loopback address only.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { UnavailableError } from '@tensorweave/host/internal';

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.txt': 'text/plain; charset=utf-8',
};

const HEADERS = {
  // Cross-origin isolation, which gives the engine its threads.
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-embedder-policy': 'require-corp',
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

export function pageFolder(): string {
  const folder = fileURLToPath(new URL('../dist/page', import.meta.url));
  if (!existsSync(folder)) throw new UnavailableError('the page is not built. Run "npm run build" in the clone.');
  return folder;
}

/** Port 0 is any free one. The address that is returned opens `file`, if there is one. */
export async function servePage(port: number, file?: string): Promise<{ url: string; server: Server }> {
  const folder = pageFolder();
  const pages = new Map(readdirSync(folder).map((name) => [`/${name}`, readFileSync(join(folder, name))]));
  // The machine's other users can reach the port too, so the file has a path that they cannot guess.
  const secret = file && `open/${randomUUID()}/${encodeURIComponent(basename(file))}`;
  // To fetch it, the page needs leave to ask this server.
  const index = String(pages.get('/index.html'));
  if (file) pages.set('/index.html', Buffer.from(index.replace("connect-src 'none'", "connect-src 'self'")));

  const server = createServer(async ({ url = '' }, response) => {
    const path = url.split('?')[0].replace(/^\/$/, '/index.html');
    const isFile = file && path === `/${secret}`;
    const body = isFile ? await readFile(file).catch(() => undefined) : pages.get(path);
    const type = (!isFile && TYPES[extname(path)]) || 'application/octet-stream';
    response.writeHead(body ? 200 : 404, { ...HEADERS, 'content-type': type }).end(body);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: NodeJS.ErrnoException) => {
    throw new UnavailableError(`port ${port} cannot be used (${cause.code}). Choose another, or leave out --port.`, {
      cause,
    });
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${secret ? `#${secret}` : ''}`, server };
}
