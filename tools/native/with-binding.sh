#!/usr/bin/env bash
# with-binding.sh COMMAND...: runs a command in a checkout whose `tensorflow` backend loads.
# The binding is built once, in a cache, and is in the checkout only meanwhile: other runs keep their default backend.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tensorweave
built=$cache/tfjs-node-gpu-4.22.0
package=node_modules/@tensorflow/tfjs-node-gpu

if [[ ! -e $built/deps/lib/libtensorflow.so ]]; then
  mkdir -p "$cache"
  staging=$(mktemp -d -p "$cache")
  trap 'rm -rf "$staging"' EXIT
  npm install --prefix "$staging" --ignore-scripts --install-strategy=nested --no-audit --no-fund --loglevel=error \
    @tensorflow/tfjs-node-gpu@4.22.0 >&2
  # It must find the checkout's tfjs, not a second one.
  rm -rf "${staging:?}/$package/node_modules/@tensorflow"
  bash "$here/build-binding.sh" "$staging/$package" "$cache/libtensorflow" >&2
  rm -rf "$built"
  mv "$staging/$package" "$built"
  rm -rf "$staging"
fi

copy=$here/../../$package
if [[ ! -e $copy ]]; then
  trap 'rm -rf "$copy"' EXIT
  cp -a "$built" "$copy"
fi
LD_PRELOAD=$cache/libtensorflow/lib/libstdc++.so.6 TF_CPP_MIN_LOG_LEVEL=3 "$@"
