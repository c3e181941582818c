/** Set by `.ci/checks/tensordict.sh`, which has the time for more cases than `npm test`. */
export const IS_THOROUGH = Boolean(process.env.TENSORWEAVE_TEST_THOROUGH);
