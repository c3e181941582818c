# Compiled models, exported functions and bundles in workerd, Deno, Bun, esbuild, Vite and Next.js.
.ci/node-test tools/dist/packaging/serving.js
