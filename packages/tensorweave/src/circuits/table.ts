export * from '@tensorweave/circuits/table';
