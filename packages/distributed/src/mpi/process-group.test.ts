import { Communicator } from '../mpi.js';
import { isInstalled, OVER_TCP, runProgram, runRanks } from '../../../../tools/testing/programs.js';

// These programs import the built packages.
const fixture = (name: string) => `${__dirname}/../testing/${name}`;

it('gives the command that installs a missing MPI library', async () => {
  await expect(Communicator.init({ library: 'libabsent.so' })).rejects.toThrow(/libabsent.*apt-get install mpich/);
});

(isInstalled('mpiexec', 'mpich') ? describe : describe.skip)('under mpiexec', () => {
  it('exchanges and reduces tensordicts on 3 ranks', async () => {
    const { status, stdout, stderr } = await runRanks(3, [fixture('collectives.mjs')]);
    const reports = stdout.match(/^\{.*$/gm)?.map((line) => JSON.parse(line)) ?? [];
    expect({ failed: reports.filter(({ error }) => error), stderr, status }).toEqual({
      failed: [],
      stderr: '',
      status: 0,
    });
    expect(reports).toHaveLength(3 * 14);
  });

  it.each([
    ['is killed', /Killed \(signal 9\)/],
    ['throws', /out of luck/],
    ['exits', /Rank 1 of 2 exits without having closed its group/],
    ['ends early', /Rank 0 calls sum, but rank 1 has closed the group/],
    ['stalls', /waited 0.3 s for the others to call sum/],
    ['never joins', /Not every rank joined the MPI job within 0.5 s/],
    ['has another length', /the length is 1 on rank 0, but 2 on rank 1/],
    ['ends without sending', /waits for a message from rank 1, but that rank has closed/],
    ['ends without receiving', /Rank 1 closed the group without receiving a message from rank 0/],
  ])('ends the job with a message when a rank %s', async (fault, message) => {
    const { status, stdout, stderr } = await runRanks(2, [fixture('faults.mjs'), fault]);
    expect(stdout + stderr).toMatch(message);
    expect(status).not.toBe(0);
  });

  it.each([2, 3])('closes over TCP on %i ranks, of which one is slow to poll', async (ranks) => {
    const { status, stdout, stderr } = await runRanks(ranks, [fixture('slow-close.mjs')], OVER_TCP);
    expect({ status, stderr, closed: stdout.match(/closed/g)?.length }).toEqual({
      status: 0,
      stderr: '',
      closed: ranks,
    });
  });

  it('refuses the launcher of another MPI', async () => {
    const env = { OMPI_COMM_WORLD_SIZE: '2', UCX_TLS: 'self,sm' };
    const { stderr } = await runProgram(process.execPath, [fixture('faults.mjs'), 'none'], env);
    expect(stderr).toMatch(/mpiexec started 2 processes, but .* sees one/);
  });
});
