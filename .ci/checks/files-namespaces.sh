# Writers in different process namespaces never publish a mix.
if unshare -rpf true 2> /dev/null; then
  .ci/node-test tools/files/namespaces.mjs
else
  echo "Skipped: no process namespace can be made here."
  exit 77
fi
