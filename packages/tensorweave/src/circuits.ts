export * from '@tensorweave/circuits';
