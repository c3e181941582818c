export * from '@tensorweave/cli';
