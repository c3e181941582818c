// The functions of MPICH that we call. Its handles are integer constants, which every library of its ABI shares.
import type { LibraryHandle } from 'koffi';
import { messageOf } from '../checks.js';
import { GroupError } from './errors.js';

export const WORLD = 0x44000000;
export const SELF = 0x44000001;
export const NO_INFO = 0x1c000000;
export const BYTE = 0x4c00010d;
export const ANY_SOURCE = -2;
export const ANY_TAG = -1;
export const ERRORS_RETURN = 0x54000001;
export const IN_PLACE = 2n ** 64n - 1n;
export const OPERATIONS = { max: 0x58000001, min: 0x58000002, sum: 0x58000003, prod: 0x58000004 };
export const DATATYPES = {
  int8: 0x4c000137,
  int16: 0x4c000238,
  int32: 0x4c000439,
  int64: 0x4c00083a,
  uint8: 0x4c00013b,
  uint16: 0x4c00023c,
  uint32: 0x4c00043d,
  uint64: 0x4c00083e,
  float32: 0x4c00040a,
  float64: 0x4c00080b,
};
/** The layout of `MPI_Status`, in 32-bit words. */
export const STATUS = { source: 2, tag: 3, words: 5 };

/** MPI counts in 32 bits. */
export const MOST_BYTES = 2 ** 31 - 1;

/** The arguments of each function: `i` is an int or a handle, and `p` a pointer. */
const SIGNATURES = {
  Comm_rank: 'ip',
  Comm_size: 'ip',
  Comm_set_errhandler: 'ii',
  Finalize: '',
  Get_count: 'pip',
  Iallgather: 'piipiiip',
  Iallgatherv: 'piipppiip',
  Iallreduce: 'ppiiiip',
  Ibcast: 'piiiip',
  Igatherv: 'piipppiiip',
  Iprobe: 'iiipp',
  Irecv: 'piiiiip',
  Ireduce: 'ppiiiiip',
  Iscatterv: 'pppipiiiip',
  Isend: 'piiiiip',
  Lookup_name: 'pip',
  Publish_name: 'pip',
  Test: 'ppp',
};

export type Argument = number | bigint | ArrayBufferView | null;
export type FunctionName = keyof typeof SIGNATURES;

export interface Mpi {
  /** The name under which the library loaded. */
  readonly file: string;
  /** Calls `MPI_<name>`, and throws if that fails. */
  call(name: FunctionName, ...args: Argument[]): void;
}

const FILES =
  process.platform === 'darwin'
    ? ['libmpi.12.dylib', '/opt/homebrew/lib/libmpi.12.dylib']
    : ['libmpich.so.12', 'libmpi.so.12'];

const INSTALL =
  'Install MPICH with "sudo apt-get install mpich" (Debian, Ubuntu), "conda install -c conda-forge mpich" or ' +
  '"brew install mpich". If the loader does not find it, set TENSORWEAVE_MPI_LIBRARY to the path of libmpi.';

async function openLibrary(files: readonly string[]): Promise<{ file: string; library: LibraryHandle }> {
  const koffi = await import('koffi').catch((cause: unknown) => {
    throw new GroupError('MPI needs the package koffi, which does not load. Run "npm install koffi".', { cause });
  });
  const reasons: string[] = [];
  for (const file of files) {
    try {
      return { file, library: koffi.load(file) };
    } catch (error) {
      reasons.push(messageOf(error));
    }
  }
  throw new GroupError(`MPI is missing: ${files[0]} does not load (${reasons[0]}). ${INSTALL}`);
}

function textFrom(call: (text: Buffer, length: Int32Array) => void): string {
  const text = Buffer.alloc(8192);
  call(text, new Int32Array(1));
  return text.toString('utf8', 0, text.indexOf(0)).replace(/\s+/g, ' ').trim();
}

/** Open MPI has the same functions, but would take our handles for pointers and crash. */
function checkAbi(file: string, library: LibraryHandle): void {
  let version: string;
  try {
    version = textFrom(library.func('int MPI_Get_library_version(void *, void *)'));
  } catch (cause) {
    throw new GroupError(`${file} is not an MPI library. ${INSTALL}`, { cause });
  }
  if (/MPICH|Intel|MVAPICH/i.test(version)) return;
  throw new GroupError(`${file} is ${version.slice(0, 40)}, which lacks the binary interface of MPICH. ${INSTALL}`);
}

export async function loadMpi(named: string | undefined): Promise<Mpi> {
  // UCX would otherwise take over the signals by which V8 checks WebAssembly's bounds, and SIGHUP.
  process.env.UCX_ERROR_SIGNALS ??= '';
  process.env.UCX_DEBUG_SIGNO ??= '0';
  // UCX tests its memory hooks by calling brk, which races with the main thread's malloc and can crash the process.
  process.env.UCX_MEM_EVENTS ??= 'no';
  const { file, library } = await openLibrary(named ? [named] : FILES);
  checkAbi(file, library);
  const functions = Object.fromEntries(
    Object.entries(SIGNATURES).map(([name, letters]) => {
      const types = [...letters].map((letter) => (letter === 'i' ? 'int' : 'void *'));
      return [name, library.func(`MPI_${name}`, 'int', types)];
    }),
  );
  const describeError = library.func('int MPI_Error_string(int, void *, void *)');
  return {
    file,
    call(name, ...args) {
      const code: number = functions[name](...args);
      if (code === 0) return;
      throw new GroupError(`MPI_${name} failed: ${textFrom((text, length) => describeError(code, text, length))}`);
    },
  };
}
