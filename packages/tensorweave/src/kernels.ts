export * from '@tensorweave/kernels';
