export * from '@tensorweave/backend';
