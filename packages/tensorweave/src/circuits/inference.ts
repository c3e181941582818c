export * from '@tensorweave/circuits/inference';
