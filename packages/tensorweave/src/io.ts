export * from '@tensorweave/io';
