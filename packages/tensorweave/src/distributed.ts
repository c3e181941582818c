export * from '@tensorweave/distributed';
