// Run on 2 ranks, of which rank 1 does what the argument names.
const fault = process.argv[2];
const isCulprit = process.env.PMI_RANK === '1';
if (fault === 'never joins' && isCulprit) process.exit(0);

const options = {
  timeout: fault === 'stalls' ? 300 : undefined,
  startTimeout: fault === 'never joins' ? 500 : undefined,
};
if (fault.includes('sending') || fault.includes('receiving')) {
  const { ProcessGroup } = await import('@tensorweave/distributed');
  const { selectBackend } = await import('@tensorweave/backend');
  const { TensorDict } = await import('@tensorweave/tensordict');
  await selectBackend('cpu');
  const group = await ProcessGroup.init();
  if (!isCulprit)
    await (fault.includes('sending') ? group.recv(1) : group.send(new TensorDict({ x: new Float32Array(1e6) }), 1));
} else {
  const { Communicator } = await import('@tensorweave/distributed/mpi');
  const group = await Communicator.init(options);
  if (!isCulprit) await group.sum(new Float64Array(1));
  else if (fault === 'is killed') process.kill(process.pid, 'SIGKILL');
  else if (fault === 'throws') throw new Error('out of luck');
  else if (fault === 'exits') process.exit(0);
  else if (fault === 'stalls') setInterval(() => {}, 1000);
  else if (fault === 'has another length') await group.sum(new Float64Array(2));
}
