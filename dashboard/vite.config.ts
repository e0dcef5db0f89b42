import { defineConfig } from "vite";

// One script and one style sheet under fixed names, for the program to embed and the HTML report to inline.
export default defineConfig({
  build: {
    modulePreload: false,
    rolldownOptions: { output: { entryFileNames: "app.js", assetFileNames: "app[extname]" } },
  },
});
