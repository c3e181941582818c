import { join } from 'node:path';
import { writeFileAtomic } from '@tensorweave/io/tables';
import type { Command } from '../command.js';
import { checkDestination } from '../destination.js';
import { readModelFile, refuseAsModel } from '../model.js';

const compile: Command = {
  summary: 'Write a model as a module that needs no package',
  operands: ['MODEL'],
  flags: { out: { value: 'DIR', required: true, help: 'the folder for model.js, model.wasm and model.d.ts' } },
  async run(args, terminal) {
    const [model, folder] = [args.operands[0], args.text('out')!];
    const bytes = await readModelFile(model);
    const { compileModel } = await import('../compile/compile-model.js');
    const compiled = await compileModel(bytes, model).catch(refuseAsModel(model));
    const files = Object.entries(compiled).map(([name, content]: [string, string]) => ({
      path: join(folder, name),
      content: Buffer.from(content),
    }));
    for (const { path } of files) checkDestination(path, { model });
    for (const { path, content } of files) {
      await writeFileAtomic(path, content);
      terminal.notice(`Wrote ${path} (${Math.ceil(content.length / 1000)} kB).`);
    }
  },
};
export default compile;
