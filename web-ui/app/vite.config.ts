// Bundles the app. Nothing is inlined, since the content policy allows only files from the server.

import { defineConfig } from "vite";

export default defineConfig({
  build: {
    assetsInlineLimit: 0,
    // It comes from loopback, once.
    chunkSizeWarningLimit: 1000,
    emptyOutDir: true,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
