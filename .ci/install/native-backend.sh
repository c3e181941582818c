# The binding of the tensorflow backend, built against conda-forge's libtensorflow.
bash tools/native/with-binding.sh true
