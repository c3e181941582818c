# Finite differences along every input, and twenty times as many random chains of calls.
TENSORWEAVE_TEST_THOROUGH=1 npx jest packages/tensordict/src/gradients.test.ts packages/tensordict/src/ownership.test.ts
