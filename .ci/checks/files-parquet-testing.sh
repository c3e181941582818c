# The files of apache/parquet-testing are other people's work, so they and their cases stay outside the repository.
suite=../shared/conformance/files
if [[ -d $suite/data/parquet-testing ]]; then
  node "$suite/run.mjs" --only parquet-testing/
else
  echo "Skipped: $suite is absent."
  exit 77
fi
