import { readFileSync } from 'node:fs';
import { Arguments, UsageError, type Command } from './command.js';
import { alignRows } from './layout.js';
import { Terminal, type Streams } from './terminal.js';

/** Each is loaded only when it runs, so that none pays for another's imports. */
const COMMANDS: Readonly<Record<string, () => Promise<{ default: Command }>>> = {
  fit: () => import('./commands/fit.js'),
  score: () => import('./commands/score.js'),
  impute: () => import('./commands/impute.js'),
  predict: () => import('./commands/predict.js'),
  query: () => import('./commands/query.js'),
  probability: () => import('./commands/probability.js'),
  sample: () => import('./commands/sample.js'),
  screen: () => import('./commands/screen.js'),
  report: () => import('./commands/report.js'),
  inspect: () => import('./commands/inspect.js'),
  compile: () => import('./commands/compile.js'),
  convert: () => import('./commands/convert.js'),
  ui: () => import('./commands/ui.js'),
  doctor: () => import('./commands/doctor.js'),
};

const EXAMPLE = `Example:
  tensorweave fit penguins.csv --out penguins.model
  tensorweave query penguins.model Species --given Island=Dream

"tensorweave COMMAND --help" lists a command's flags.
`;

function usageOf(name: string, { operands, flags }: Command): string {
  const required = Object.entries(flags).filter(([, flag]) => flag.required);
  return [name, ...operands, ...required.map(([flag, { value }]) => `--${flag} ${value}`)].join(' ');
}

async function overview(): Promise<string> {
  const rows = Object.entries(COMMANDS).map(async ([name, load]) => {
    const { default: command } = await load();
    return [usageOf(name, command), command.summary];
  });
  const head =
    'Fit a probabilistic model to a table, then ask it exact questions.\n\nUsage: tensorweave COMMAND [FLAGS]';
  return `${head}\n\n${alignRows(await Promise.all(rows))}\n${EXAMPLE}`;
}

function helpOf(name: string, command: Command): string {
  const rows = Object.entries(command.flags).map(([flag, { value = '', repeats, help }]) => [
    `--${flag} ${value}`,
    repeats ? `${help} (may repeat)` : help,
  ]);
  return `Usage: tensorweave ${usageOf(name, command)} [FLAGS]\n\n${command.summary}.\n\n${alignRows(rows)}`;
}

async function dispatch([name, ...rest]: readonly string[], terminal: Terminal): Promise<void> {
  const isHelp = (word: string): boolean => word === '--help' || word === '-h';
  if (name === 'help' && rest.length > 0) return dispatch([rest[0], '--help'], terminal);
  if (name === undefined || name === 'help' || isHelp(name)) return terminal.write(await overview());
  if (name === '--version') {
    const manifest = readFileSync(new URL('../package.json', import.meta.url), 'utf8');
    return terminal.write(`${(JSON.parse(manifest) as { version: string }).version}\n`);
  }
  if (!Object.hasOwn(COMMANDS, name)) {
    throw new UsageError(`there is no command "${name}". The commands are ${Object.keys(COMMANDS).join(', ')}.`);
  }
  const { default: command } = await COMMANDS[name]();
  if (rest.some(isHelp)) return terminal.write(helpOf(name, command));
  await command.run(new Arguments(rest, command), terminal);
}

/**
 * Runs a command line, and gives its exit status: 0, 1 for a failure, or 2 for a wrong command line.
 *
 * @example
 * ```ts
 * import { writeFile } from 'node:fs/promises';
 * import { run } from '@tensorweave/cli';
 *
 * await writeFile('pets.csv', 'pet,legs\ncat,4\n');
 * console.log(await run(['convert', 'pets.csv', 'pets.json'])); // => 0
 * ```
 */
export async function run(argv: readonly string[], streams: Streams = process): Promise<number> {
  const terminal = new Terminal(streams);
  try {
    await dispatch(argv, terminal);
    return 0;
  } catch (error) {
    const { message = String(error), stack } = (error ?? {}) as Partial<Error>;
    const name = Object.hasOwn(COMMANDS, argv[0]) ? `tensorweave ${argv[0]}` : 'tensorweave';
    terminal.notice(`${name}: ${message}${error instanceof UsageError ? ` See "${name} --help".` : ''}`);
    if (process.env.TENSORWEAVE_DEBUG) streams.stderr.write(`${stack}\n`);
    return error instanceof UsageError ? 2 : 1;
  } finally {
    terminal.clearBar();
    for (const cleanUp of terminal.cleanUps) cleanUp();
  }
}
