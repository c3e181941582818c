# Python's libraries open what `save` writes, and what is changed in place.
set -e
python=${TENSORWEAVE_PYTHON:-${TENSORWEAVE_FILES_PYTHON:?source .ci/install/python-peers.sh first}}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
node tools/files/write-changed.mjs "$folder/changed"
"$python" tools/files/check_changed.py "$folder/changed"
node tools/conformance/files/run.mjs --write "$folder/written"
"$python" tools/conformance/files/check_written.py "$folder/written"
