# A second Node, on which the tests run again.
node24=${XDG_CACHE_HOME:-$HOME/.cache}/tensorweave/node24
[[ -x $node24/bin/node ]] || micromamba create -y -q -p "$node24" --override-channels -c conda-forge 'nodejs=24.*'
