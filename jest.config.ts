/** @jest-config-loader esbuild-register */
import type { Config } from 'jest';

const ESM_ONLY = '/node_modules/(@exodus/bytes|hucre|numcodecs|h5wasm|hyparquet[^/]*)/.*\\.m?js$';

const config: Config = {
  roots: ['<rootDir>/packages', '<rootDir>/examples', '<rootDir>/tools'],
  testMatch: ['**/*.test.ts'],
  modulePathIgnorePatterns: ['<rootDir>/(packages/[^/]+|examples|tools)/dist/'],
  testEnvironment: '<rootDir>/tools/testing/jest-environment.ts',
  testTimeout: 120_000,
  transform: {
    '\\.ts$': ['@swc/jest', { jsc: { parser: { syntax: 'typescript' }, target: 'es2022' } }],
    [ESM_ONLY]: '<rootDir>/tools/testing/load-natively.cjs',
  },
  transformIgnorePatterns: [`^(?!.*${ESM_ONLY}).*/node_modules/`],
  moduleNameMapper: {
    '^numcodecs/(.+)$': '<rootDir>/packages/io/node_modules/numcodecs/dist/$1.js',
    '^h5wasm/node$': '<rootDir>/node_modules/h5wasm/dist/node/hdf5_hl.js',
    '^@tensorweave/([^/]+)$': '<rootDir>/packages/$1/src/index.ts',
    '^@tensorweave/([^/]+)/(.+)$': '<rootDir>/packages/$1/src/$2.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  // Without this every Math call goes through the sandbox's global proxy, some 70 times slower.
  sandboxInjectedGlobals: ['Math'],
  coverageProvider: 'v8',
};

export default config;
