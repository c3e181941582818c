import { parseArgs } from 'node:util';
import type { Terminal } from './terminal.js';

export interface Flag {
  /** What stands for its value in the help. A flag without one is a switch, and one in brackets is optional. */
  value?: string;
  repeats?: boolean;
  required?: boolean;
  help: string;
}

export type Flags = Readonly<Record<string, Flag>>;

/** The default export of a file in `commands/`. */
export interface Command {
  summary: string;
  /** The names of its positional arguments. One in brackets is optional. */
  operands: readonly string[];
  flags: Flags;
  run(args: Arguments, terminal: Terminal): Promise<void>;
}

/** The command line is wrong, as opposed to a file. */
export class UsageError extends Error {
  readonly code = 'TW_USAGE';
}

/** A command line, checked against its command. */
export class Arguments {
  readonly operands: readonly string[];
  private readonly values = new Map<string, string[]>();

  constructor(argv: readonly string[], { operands, flags }: Command) {
    // An optional value is the next word, unless that is a flag or has to be an operand.
    const words = argv.filter((word) => !word.startsWith('--')).length;
    const lacksValue = (word: string, next = '--'): boolean =>
      flags[word.slice(2)]?.value?.[0] === '[' && (next.startsWith('--') || words <= operands.length);
    const args = argv.map((word, i) => (word.startsWith('--') && lacksValue(word, argv[i + 1]) ? `${word}=` : word));
    const types = Object.entries(flags).map(([name, { value }]) => [name, { type: value ? 'string' : 'boolean' }]);
    // Not strict, so that a value may start with a dash and the messages are ours.
    const parsed = parseArgs({ args, options: Object.fromEntries(types), strict: false, tokens: true });
    for (const token of parsed.tokens) {
      if (token.kind !== 'option') continue;
      const { name, rawName, value, inlineValue } = token;
      if (!Object.hasOwn(flags, name)) throw new UsageError(`there is no flag ${rawName}.`);
      const { value: wanted, repeats } = flags[name];
      const lacking = value === undefined || (!inlineValue && value.startsWith('--'));
      if (wanted && lacking) throw new UsageError(`${rawName} needs a value: ${rawName} ${wanted}.`);
      if (!wanted && value !== undefined) throw new UsageError(`${rawName} takes no value.`);
      if (wanted && !repeats && this.has(name)) throw new UsageError(`${rawName} is given twice.`);
      this.values.set(name, [...this.list(name), value ?? '']);
    }
    this.operands = parsed.positionals;
    const [absent, extra] = [operands[this.operands.length], this.operands[operands.length]];
    if (absent !== undefined && !absent.startsWith('[')) throw new UsageError(`${absent} is missing.`);
    if (extra !== undefined) throw new UsageError(`"${extra}" is one argument too many. Quote a name with spaces.`);
    for (const [name, { required, value }] of Object.entries(flags)) {
      if (required && !this.text(name)) throw new UsageError(`--${name} ${value} is missing.`);
    }
  }

  has(name: string): boolean {
    return this.values.has(name);
  }

  list(name: string): string[] {
    return this.values.get(name) ?? [];
  }

  text(name: string): string | undefined {
    return this.list(name)[0];
  }

  integer(name: string, least = -Infinity): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (text.trim() !== '' && Number.isSafeInteger(Number(text)) && Number(text) >= least) return Number(text);
    const range = least > -Infinity ? ` of at least ${least}` : '';
    throw new UsageError(`--${name} must be a whole number${range}, but is "${text}".`);
  }

  /** A number between 0 and 1, such as the level of an interval. */
  share(name: string): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (Number(text) > 0 && Number(text) < 1) return Number(text);
    throw new UsageError(`--${name} must lie between 0 and 1, such as 0.9, but is "${text}".`);
  }

  choice<T extends string>(name: string, choices: readonly T[]): T | undefined {
    const text = this.text(name);
    if (text === undefined || choices.includes(text as T)) return text as T | undefined;
    throw new UsageError(`--${name} must be one of ${choices.join(', ')}, but is "${text}".`);
  }

  /** The values of a flag such as `--given COLUMN=VALUE`. `splitAt` finds the `=`, since names may hold one too. */
  pairs(name: string, splitAt: (text: string) => number): Record<string, string> {
    const pairs = new Map<string, string>();
    for (const text of this.list(name)) {
      const at = splitAt(text);
      if (at < 0) throw new UsageError(`--${name} needs a column, "=" and a value, but is "${text}".`);
      if (pairs.has(text.slice(0, at))) throw new UsageError(`--${name} names column "${text.slice(0, at)}" twice.`);
      pairs.set(text.slice(0, at), text.slice(at + 1));
    }
    return Object.fromEntries(pairs);
  }
}
