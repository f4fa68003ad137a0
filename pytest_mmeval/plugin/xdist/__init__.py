"""What a run needs under pytest-xdist: a scheduler, and a channel to each worker."""
