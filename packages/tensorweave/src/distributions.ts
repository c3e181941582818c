export * from '@tensorweave/distributions';
