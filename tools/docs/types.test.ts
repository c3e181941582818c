import { spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { allExamples } from './examples.js';

const FOLDER = 'out/doc-types';

it("compiles the examples and the type tests as a user's code is: against the built declarations", () => {
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER, { recursive: true });
  for (const { name, code } of allExamples()) writeFileSync(`${FOLDER}/${name}.ts`, code);
  const compilerOptions = {
    noEmit: true,
    composite: false,
    tsBuildInfoFile: null,
    verbatimModuleSyntax: false,
    rootDir: '../..',
  };
  const include = ['*.ts', '../../packages/*/src/**/*.test-d.ts'];
  const config = { extends: '../../tsconfig.base.json', compilerOptions, include, exclude: [] };
  writeFileSync(`${FOLDER}/tsconfig.json`, JSON.stringify(config));
  const tsc = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', FOLDER], { encoding: 'utf8' });
  expect({ status: tsc.status, output: tsc.stdout + tsc.stderr }).toEqual({ status: 0, output: '' });
});
