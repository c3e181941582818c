export * from '@tensorweave/nn';
