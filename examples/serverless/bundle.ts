// npm run serverless -- MODEL [FOLDER]: compiles a table model, and writes a handler for each kind of host beside it.
import { execFileSync } from 'node:child_process';
import { cpSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { runAsScript } from '../lib/script.js';

const HERE = fileURLToPath(new URL('.', import.meta.url));
const ROOT = join(createRequire(import.meta.url).resolve('@tensorweave/cli'), '../../../..');
const OPTIONS = { bundle: true, minify: true, format: 'esm', target: 'es2022' } as const;

/** Writes `lambda.mjs`, `fetch.mjs` and a wrangler project, which all need the `model.wasm` beside them. */
export async function bundleHandlers(model: string, folder: string): Promise<{ lambda: string; fetch: string }> {
  const command = join(ROOT, 'packages/cli/bin/tensorweave.js');
  execFileSync(process.execPath, [command, 'compile', model, '--out', folder], { stdio: 'pipe' });
  async function bundle(name: string, code: string): Promise<string> {
    const contents = `import { load } from ${JSON.stringify(resolve(folder, 'model.js'))};\n${code}`;
    await build({ ...OPTIONS, stdin: { contents, resolveDir: HERE }, outfile: resolve(folder, name) });
    return resolve(folder, name);
  }
  cpSync(join(ROOT, 'examples/serverless/wrangler'), folder, { recursive: true });
  await build({ ...OPTIONS, entryPoints: [join(HERE, 'fetch.js')], outfile: resolve(folder, 'fetch-handler.js') });
  return {
    lambda: await bundle(
      'lambda.mjs',
      "import { lambdaHandler } from './lambda.js'; export const handler = lambdaHandler(await load());",
    ),
    fetch: await bundle(
      'fetch.mjs',
      "import { fetchHandler } from './fetch.js'; export default { fetch: fetchHandler(await load()) };",
    ),
  };
}

runAsScript(import.meta.url, async () => {
  const [model, folder = 'out/serverless'] = process.argv.slice(2);
  try {
    if (!model) throw new Error('Usage: npm run serverless -- MODEL [FOLDER]. "tensorweave fit" writes a model.');
    const handlers = Object.values(await bundleHandlers(model, folder));
    for (const path of [...handlers, ...['worker.js', 'model.wasm'].map((name) => resolve(folder, name))]) {
      console.log(`Wrote ${path} (${Math.ceil(statSync(path).size / 1000)} kB).`);
    }
  } catch (error) {
    console.error(String((error as { stderr?: Buffer }).stderr ?? (error as Error).message).trim());
    process.exitCode = 1;
  }
});
