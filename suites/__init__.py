"""The bundled benchmarks. Each uses the public API alone, and relative imports for its own parts."""
