export * from '@tensorweave/distributed/mpi';
