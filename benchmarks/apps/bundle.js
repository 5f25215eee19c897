// Writes each site to dist/NAME, as it would be deployed.
import { cpSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

const production = { bundle: true, minify: true, format: "esm", logLevel: "warning" };

function vendor(site, ...files) {
  for (const file of files) cpSync(`node_modules/${file}`, `dist/${site}/assets/${basename(file)}`);
}

for (const site of ["react", "vue", "docsify", "swagger"]) {
  cpSync(site, `dist/${site}`, { recursive: true, filter: (file) => !/\.(jsx?|css)$/.test(file) });
}

await build({
  ...production,
  entryPoints: ["react/main.jsx"],
  outdir: "dist/react/assets",
  jsx: "automatic",
  loader: { ".woff2": "file" },
});

await build({
  ...production,
  entryPoints: ["vue/main.js"],
  outdir: "dist/vue/assets",
  splitting: true,
  define: {
    __VUE_OPTIONS_API__: "false",
    __VUE_PROD_DEVTOOLS__: "false",
    __VUE_PROD_HYDRATION_MISMATCH_DETAILS__: "false",
  },
});

vendor("docsify", "docsify/dist/docsify.min.js", "docsify/dist/themes/core.min.css");
vendor("swagger", "swagger-ui-dist/swagger-ui-bundle.js", "swagger-ui-dist/swagger-ui.css");
