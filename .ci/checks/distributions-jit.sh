# The value, gradient and draw cases of the distributions suite, inside jit.
node tools/conformance/distributions/in-jit.mjs
