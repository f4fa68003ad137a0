"""`hf:`, a `transformers` checkpoint in this process. Torch and `transformers` are imported only to load one."""
