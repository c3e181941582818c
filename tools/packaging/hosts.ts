// The real runtimes, which .ci/install/runtimes.sh puts in out/runtimes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { build } from 'esbuild';
import { ROOT } from '../testing/root.js';

export const RUNTIMES = join(ROOT, 'out/runtimes');
export const runtime = (name: string): string => join(RUNTIMES, 'node_modules/.bin', name);

// None of them is to call its maker.
Object.assign(process.env, { DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1', NEXT_TELEMETRY_DISABLED: '1' });

export interface Worker extends Disposable {
  readonly origin: string;
  readonly pid: number;
  /** What it has printed so far. */
  output(): string;
}

/** Bundles `entry` as wrangler does, leaving its `.wasm` imports as modules, and serves it from workerd on loopback. */
export async function startWorker(folder: string, entry: string, date: string, flags: string[] = []): Promise<Worker> {
  const { metafile } = await build({
    entryPoints: [join(folder, entry)],
    outfile: join(folder, 'bundled-worker.js'),
    bundle: true,
    format: 'esm',
    target: 'es2022',
    external: ['*.wasm'],
    loader: { '.model': 'binary' },
    metafile: true,
  });
  const imported = Object.values(metafile.outputs)[0].imports.map(({ path }) => path.replace('./', ''));
  const modules = imported.map((path) => `, (name = "${path}", wasm = embed "${path}")`).join('');
  const config = `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [(name = "main", worker = (
        modules = [(name = "worker.js", esModule = embed "bundled-worker.js")${modules}],
        compatibilityDate = "${date}", compatibilityFlags = ${JSON.stringify(flags)}))],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`;
  writeFileSync(join(folder, 'config.capnp'), config);
  const child = spawn(runtime('workerd'), ['serve', 'config.capnp', '--control-fd=3'], {
    cwd: folder,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  let output = '';
  for (const stream of [child.stdout!, child.stderr!]) stream.on('data', (chunk) => (output += chunk));
  const [line] = await Promise.race([once(createInterface(child.stdio[3] as Readable), 'line'), once(child, 'close')]);
  if (typeof line !== 'string') throw new Error(`workerd did not start:\n${output}`);
  const origin = `http://127.0.0.1:${JSON.parse(line).port}`;
  return { origin, pid: child.pid!, output: () => output, [Symbol.dispose]: () => void child.kill('SIGKILL') };
}
