# The kernels' common tests on the GPU's tiled product and printed formulas, on SwiftShader.
TENSORWEAVE_TEST_GPU=1 tools/webgpu/with-swiftshader.sh npx jest packages/kernels/src/targets.test.ts -i
