// The last rank closes first, and is busy at each turn of its event loop, so the others are done long before it knows.
import { setTimeout } from 'node:timers/promises';
import { Communicator } from '@tensorweave/distributed/mpi';

const group = await Communicator.init();
await group.barrier();
const neverSet = new Int32Array(new SharedArrayBuffer(4));
if (group.rank === group.size - 1) setInterval(() => Atomics.wait(neverSet, 0, 0, 100), 1).unref();
else await setTimeout(50);
await group.close();
console.log('closed');
