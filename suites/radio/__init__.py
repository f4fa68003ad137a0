"""Radio segmentation: detected programme segments against true ones, on overlap and latency."""
