import { spawn, spawnSync } from 'node:child_process';

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Whether a program runs. If not, it says which tests are skipped for that, and what to install. */
export function isInstalled(program: string, debianPackage: string): boolean {
  if (spawnSync(program, ['--version']).status === 0) return true;
  process.stderr.write(`Skipping what needs ${program}. Run "apt-get install ${debianPackage}" to have it.\n`);
  return false;
}

export function runProgram(command: string, args: string[], env: Record<string, string> = {}): Promise<Outcome> {
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  // In ticks, so that a machine that was suspended does not look like a hang.
  let ticks = 0;
  const timer = setInterval(() => ++ticks === 110 && child.kill(), 1000);
  const outcome: Outcome = { status: null, stdout: '', stderr: '' };
  child.stdout.on('data', (text) => (outcome.stdout += text));
  child.stderr.on('data', (text) => (outcome.stderr += text));
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (status) => {
      clearInterval(timer);
      if (child.killed) reject(new Error(`The program hung:\n${outcome.stdout}${outcome.stderr}`));
      else resolve({ ...outcome, status });
    });
  });
}

/** Runs Node to the end, however long that takes, and gives all that it printed. */
export function runNode(args: string[]): Promise<{ ok: boolean; output: string }> {
  return new Promise((resolve, reject) => {
    const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'pipe'] });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
    child.on('error', reject).on('close', (status) => resolve({ ok: status === 0, output }));
  });
}

/** The environment in which ranks talk as they do between hosts. */
export const OVER_TCP = { UCX_TLS: 'self,tcp', UCX_NET_DEVICES: 'lo', MPIR_CVAR_NOLOCAL: '1' };

/** Runs a Node program on ranks that use only loopback and shared memory. */
export function runRanks(ranks: number, args: string[], env: Record<string, string> = {}): Promise<Outcome> {
  const launch = ['-hosts', '127.0.0.1', '-iface', 'lo', '-n', String(ranks), process.execPath];
  return runProgram('mpiexec', [...launch, ...args], { UCX_TLS: 'self,sm', ...env });
}
