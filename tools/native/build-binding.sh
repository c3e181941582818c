#!/usr/bin/env bash
# build-binding.sh PACKAGE ENV: builds the binding of tfjs-node or tfjs-node-gpu without its installer's download.
# PACKAGE is its folder, installed with --ignore-scripts. ENV is where conda-forge's libtensorflow is, or is to go.
# For Linux, with micromamba, g++, make and Python.
set -euo pipefail
[[ $# == 2 && -f $1/binding.gyp ]] || {
  echo "Usage: $0 node_modules/@tensorflow/tfjs-node-gpu ENV. Install that package with --ignore-scripts first." >&2
  exit 2
}
env=$(realpath -m "$2")
if [[ ! -e $env/lib/libtensorflow.so ]]; then
  micromamba create -y -q -p "$env" --override-channels -c conda-forge 'libtensorflow=2.19.1=cpu*'
fi

cd "$1"
mkdir -p deps
ln -sfn "$env/lib" deps/lib
ln -sfn "$env/include" deps/include
# Node's own headers, so that node-gyp downloads none.
node_dir=$(node -p 'path.resolve(process.execPath, "../..")')
node "$(node -p 'require.resolve("@mapbox/node-pre-gyp/bin/node-pre-gyp")')" \
  install --build-from-source --nodedir="$node_dir" --loglevel=error >&2
echo "Built. Start Node with LD_PRELOAD=$env/lib/libstdc++.so.6"
