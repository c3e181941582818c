// node run-tests.mjs ADDON ARCH NODE...: runs the kernels' tests on that build of the addon, with that command as Node.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const TESTS = ['kernels/src/targets', 'kernels/src/targets/native/addon', 'circuit-core/src/fused/targets'];

const [addon, arch, command, ...args] = process.argv.slice(2);
const root = fileURLToPath(new URL('../..', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'tensorweave-addon-'));
process.on('exit', () => rmSync(folder, { recursive: true }));

function bundle(contents, outfile, options) {
  const banner = { js: "const HERE = require('node:url').pathToFileURL(__filename).href;" };
  const stdin = { contents, resolveDir: join(root, 'packages') };
  buildSync({
    stdin,
    outfile,
    bundle: true,
    platform: 'node',
    define: { 'import.meta.url': 'HERE' },
    banner,
    ...options,
  });
}

const native = join(folder, 'node_modules/@tensorweave/native');
cpSync(addon, join(folder, `node_modules/@tensorweave/build/linux-${arch}.node`));
bundle("export * from './native/src/index.ts';", join(native, 'index.js'));
bundle(TESTS.map((test) => `import './${test}.test.ts';`).join('\n'), join(folder, 'tests.js'), {
  inject: [join(root, 'tools/addon/test-globals.mjs')],
  ignoreAnnotations: true,
  alias: {
    '@tensorweave/kernels/internal': join(root, 'packages/kernels/src/internal.ts'),
    '@tensorweave/kernels': join(root, 'packages/kernels/src/index.ts'),
  },
});
const env = { ...process.env, TENSORWEAVE_KERNELS: 'native' };
process.exitCode =
  spawnSync(command, [...args, '--test-reporter=spec', join(folder, 'tests.js')], { env, stdio: 'inherit' }).status ??
  1;
