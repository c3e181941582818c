import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** A package may import only the ones before it, and only through their public entry points. */
const ORDER = [
  'host',
  'native',
  'kernels',
  'circuit-core',
  'webgpu',
  'tables',
  'backend',
  'transforms',
  'tensordict',
  'tensorclass',
  'distributions',
  'nn',
  'circuits',
  'io',
  'distributed',
  'cli',
];
const NODE_ONLY = ['native', 'io', 'distributed', 'cli'];
const TESTS = ['**/*.test.ts', '**/*.test-d.ts', '**/testing/**'];

function importRules(name, position) {
  const patterns = [
    {
      regex: `^@tensorweave/(${ORDER.slice(position).join('|')})(/|$)`,
      message: `${name} may import only the packages above it in docs/internals/architecture.md.`,
    },
    { regex: `(^@tensorweave/[^/]+|\\.\\./(${ORDER.join('|')}))/(src|dist)/`, message: 'Use the public entry point.' },
  ];
  if (name !== 'backend') {
    patterns.push({ regex: '^@tensorflow/', allowTypeImports: true, message: 'Take tf from @tensorweave/backend.' });
  }
  if (!NODE_ONLY.includes(name))
    patterns.push({ regex: '^node:', allowTypeImports: true, message: `${name} also runs in browsers.` });
  return {
    files: [`packages/${name}/src/**/*.ts`],
    ignores: TESTS,
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
  };
}

const BUILT_IN_ERROR = {
  selector: ':matches(NewExpression, CallExpression)[callee.name=/^(Type|Range|Syntax)?Error$/]',
  message: 'A refusal has a stable code. Throw a class of host/src/errors.ts, or one of this package.',
};

const TFJS_INSIDES = [
  'MemberExpression[object.name=tf][property.name=/^(engine|findBackend|getKernel|getGradient|register(Kernel|Gradient))$/]',
  'MemberExpression[object.object.name=tf][property.name=prototype]',
  'TSAsExpression[expression.callee.object.name=tf][expression.callee.property.name=backend]',
  'Identifier[name=/^(scopeId|isDisposedInternal|dataIdMap|getMemoryOffset|iterations_|_refCount|originalName)$/]',
].map((selector) => ({
  selector,
  message: "Only backend touches tfjs's insides. Add a function to backend/internal.",
}));

export default defineConfig(
  { ignores: ['**/dist', '.nx', 'out', 'coverage'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    rules: {
      'no-undef': 'off', // the type checker knows the globals
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      // Large classes merge an interface to gain the methods that other files define.
      '@typescript-eslint/no-unsafe-declaration-merging': 'off',
      '@typescript-eslint/no-empty-object-type': ['error', { allowInterfaces: 'with-single-extends' }],
    },
  },
  {
    files: ['**/*.ts'],
    ignores: TESTS,
    rules: { '@typescript-eslint/explicit-module-boundary-types': 'error' },
  },
  { files: TESTS, rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  {
    files: ['packages/*/src/**/*.ts'],
    // `native` depends on no package, and `kernels` only quotes its errors.
    ignores: [...TESTS, 'packages/native/**'],
    rules: { 'no-restricted-syntax': ['error', BUILT_IN_ERROR, ...TFJS_INSIDES] },
  },
  {
    files: ['packages/backend/src/**/*.ts'],
    ignores: TESTS,
    rules: { 'no-restricted-syntax': ['error', BUILT_IN_ERROR] },
  },
  ORDER.map(importRules),
);
