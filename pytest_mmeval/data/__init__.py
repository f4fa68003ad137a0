"""From sources to samples, with lazy audio and images."""
