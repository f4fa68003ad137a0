"""Clips and pictures, read only when their bytes are needed."""
