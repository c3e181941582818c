export * from '@tensorweave/host';
