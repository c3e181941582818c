// Bundles the page of `tensorweave ui` into static files in the command's package. The packages must be built.
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../..', import.meta.url));
const [source, outdir] = [join(root, 'examples/page'), join(root, 'packages/cli/dist/page')];

rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ['main.tsx', 'worker.ts', 'style.css'].map((name) => join(source, name)),
  absWorkingDir: root,
  outdir,
  bundle: true,
  splitting: true,
  minify: true,
  metafile: true,
  format: 'esm',
  target: 'es2022',
  loader: { '.csv': 'text' },
});
copyFileSync(join(source, 'index.html'), join(outdir, 'index.html'));

// The bundled libraries' licences ask to go wherever their code goes.
const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
const libraries = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
const licences = [...libraries].sort().flatMap((folder) =>
  readdirSync(join(root, folder))
    .filter((name) => /^(licen[cs]e|notice)/i.test(name))
    .map((name) => `== ${folder.split('node_modules/').pop()}\n\n${readFileSync(join(root, folder, name), 'utf8')}`),
);
writeFileSync(join(outdir, 'licences.txt'), licences.join('\n\n'));
