export * from '@tensorweave/transforms';
