# Default fits reach their targets on DEBD, which is other people's work and stays outside the repository.
if [[ ! -d ${TENSORWEAVE_DEBD:-../shared/data/debd} ]]; then
  echo "Skipped: the DEBD sets are absent. TENSORWEAVE_DEBD names their folder."
  exit 77
fi
.ci/node-test tools/dist/bench/tables/check-debd.js
