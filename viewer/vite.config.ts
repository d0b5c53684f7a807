import { defineConfig } from "vite";

// One classic script and one style sheet, so that a report can hold both inline.
export default defineConfig({
  build: {
    target: "es2022",
    emptyOutDir: true,
    lib: {
      entry: "src/main.tsx",
      name: "telltale",
      formats: ["iife"],
      fileName: () => "viewer.js",
      cssFileName: "viewer",
    },
    rollupOptions: {
      output: {
        banner: "/*! Includes Preact (c) Jason Miller and uPlot (c) Leon Sorokin: MIT licence. */",
      },
    },
  },
});
