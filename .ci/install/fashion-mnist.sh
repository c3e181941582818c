# The images that the examples train on.
if [[ ! -d ${FASHION_MNIST:-/usr/share/datasets/fashion-mnist} ]]; then
  as_root=$( ((EUID == 0)) || echo sudo)
  $as_root apt-get update -qq && $as_root apt-get install -y -qq dataset-fashion-mnist
fi
