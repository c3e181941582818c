import { basename, join } from 'node:path';
import { build } from 'esbuild';

/** The files that end up in the bundle of a program that imports one name. */
async function bundled(name: string): Promise<string[]> {
  const { metafile } = await build({
    stdin: { contents: `export { ${name} } from './index.ts';`, resolveDir: __dirname },
    absWorkingDir: join(__dirname, '..'),
    bundle: true,
    format: 'esm',
    external: ['@tensorweave/backend', '@tensorweave/host', '@tensorweave/kernels'],
    alias: { '@tensorweave/transforms': '../transforms/src/index.ts' },
    metafile: true,
    write: false,
  });
  const [{ inputs }] = Object.values(metafile.outputs);
  return Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0);
}

const classesIn = (paths: string[]) =>
  paths
    .filter((path) => /^src\/(?!core|math)/.test(path))
    .map((path) => basename(path, '.ts'))
    .sort();

it('bundles Normal without the other classes or the tracer', async () => {
  const paths = await bundled('Normal');
  expect(classesIn(paths)).toEqual(['location-scale', 'normal']);
  expect(paths.join()).not.toContain('transforms/');
});

it('bundles what a class is built from', async () => {
  expect(classesIn(await bundled('ClippedNormal'))).toContain('normal');
  expect((await bundled('Lambda')).join()).toContain('transforms/');
});
