export * from '@tensorweave/io/tables';
