# The webgpu engine against the CPU's, on SwiftShader.
tools/webgpu/with-swiftshader.sh .ci/node-test tools/dist/webgpu/check.js
