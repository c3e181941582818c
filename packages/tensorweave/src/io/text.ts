export * from '@tensorweave/io/text';
