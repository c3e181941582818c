export * from '@tensorweave/tensorclass';
