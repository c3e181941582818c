import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The program that the variable of its name in capitals gives, or else the one on the PATH. */
export function executableOf(name: string): string {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name));
  const path = process.env[name.toUpperCase()] ?? onPath.find((each) => existsSync(each));
  if (!path) throw new Error(`There is no ${name} on the PATH. Install it, or set ${name.toUpperCase()}.`);
  return path;
}
