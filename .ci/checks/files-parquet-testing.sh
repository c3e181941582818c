# The files of apache/parquet-testing are other people's work, so they and their cases stay outside the repository.
suite=../shared/conformance/files
if [[ -d $suite/data/parquet-testing ]]; then
  node "$suite/run.mjs" --only parquet-testing/
else
  echo "$suite is absent, so the parquet-testing cases did not run."
  echo "0 passed, 0 failed"
fi
