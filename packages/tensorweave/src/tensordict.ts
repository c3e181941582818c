export * from '@tensorweave/tensordict';
