# tfjs's webgpu backend in Node, on SwiftShader.
tools/webgpu/with-swiftshader.sh .ci/node-test tools/dist/webgpu/check-backend.js
