# Saves and appends are atomic when their process is killed.
.ci/node-test tools/files/kill.mjs
