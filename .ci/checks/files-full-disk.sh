# Saves and appends are atomic when the disk fills: a real one of 1 MB, in a mount namespace of its own.
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
if unshare -rm mount -t tmpfs none "$folder" 2> /dev/null; then
  unshare -rm sh -c 'mount -t tmpfs -o size=1m none "$1" && .ci/node-test tools/files/full-disk.mjs "$1"' sh "$folder"
else
  echo "No file system can be mounted here, so a limit on file sizes stands for the full disk."
  (ulimit -f 1024 && .ci/node-test tools/files/full-disk.mjs "$folder") | cat
  exit "${PIPESTATUS[0]}"
fi
