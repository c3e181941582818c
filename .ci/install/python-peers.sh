# The Python libraries that must open what we write, from conda-forge. TENSORWEAVE_PYTHON names a Python that has them.
if [[ -z ${TENSORWEAVE_PYTHON:-} ]]; then
  python_env=${XDG_CACHE_HOME:-$HOME/.cache}/tensorweave/python-files-1
  if [[ ! -e $python_env/.complete ]]; then
    if ! command -v micromamba > /dev/null; then
      echo "Install micromamba, or set TENSORWEAVE_PYTHON to a Python with tensordict, pandas, pyarrow, zarr, h5py and safetensors." >&2
      return 1
    fi
    rm -rf "$python_env"
    micromamba create -y -q -p "$python_env" --override-channels -c conda-forge \
      python=3.12 pytorch-cpu 'tensordict>=0.12.2' pandas pyarrow 'zarr>=3' h5py safetensors || return 1
    touch "$python_env/.complete"
  fi
  # Not TENSORWEAVE_PYTHON, which also promises the benchmarks' peers.
  export TENSORWEAVE_FILES_PYTHON=$python_env/bin/python
fi
