# The engines on which @tensorweave/distributed is tested. openssl makes the certificate of the TLS test.
if ! { command -v redis-server && command -v mpiexec.mpich && command -v openssl; } >/dev/null; then
  as_root=$( ((EUID == 0)) || echo sudo)
  $as_root apt-get update -qq && $as_root apt-get install -y -qq --no-install-recommends redis-server mpich openssl
fi
