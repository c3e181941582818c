// Makes model.js from the packages' own code, without what this model cannot reach.
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, type Plugin } from 'esbuild';

/** Source code by the path of the module that it replaces. Without code, all that the module exports is undefined. */
export type StandIns = Readonly<Record<string, string | undefined>>;

/** The file of a package's module, such as `fused/evaluator` of `circuit-core`. */
export const fileOf = (name: string, module: string): string =>
  join(dirname(createRequire(import.meta.url).resolve(`@tensorweave/${name}`)), `${module}.js`);

async function emptied(path: string): Promise<string> {
  const names = Object.keys(await import(pathToFileURL(path).href));
  return names.map((name) => `export const ${name} = undefined;`).join('\n');
}

export interface Tailoring {
  readonly standIns?: StandIns;
  /** The value to write for each `HAS.name` in the source. */
  readonly features?: Readonly<Record<string, boolean>>;
}

const tailor = ({ standIns = {}, features = {} }: Tailoring): Plugin => ({
  name: 'tailor',
  setup(builder) {
    builder.onLoad({ filter: /\.js$/ }, async ({ path }) => {
      if (path in standIns) return { contents: standIns[path] ?? (await emptied(path)) };
      // esbuild would put in an imported constant too, but only after it has decided what to keep.
      const source = await readFile(path, 'utf8');
      return { contents: source.replace(/\bHAS\.(\w+)/g, (all, name: string) => String(features[name] ?? all)) };
    });
  },
});

/** `entry` exports `create(content, instance, options)` and `CircuitError`; `opener` is the source of `open`. */
export async function bundleModel(entry: string, opener: string, tailoring: Tailoring): Promise<string> {
  const contents = `import { create } from ${JSON.stringify(entry)};
    export { CircuitError } from ${JSON.stringify(entry)};
    ${opener}
    export async function load(options = {}) {
      const { content, start } = await open(options.module);
      return create(content, start(), options);
    }`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: dirname(entry) },
    plugins: [tailor(tailoring)],
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    // As literals, such patterns would be looked up in Unicode's tables on every start, even if they never ran.
    supported: { 'regexp-unicode-property-escapes': false },
    write: false,
    logLevel: 'silent',
    banner: { js: '// Written by "tensorweave compile". The code is under the Apache License 2.0.' },
  });
  return outputFiles[0].text;
}
