"""Records, the run folder and merging."""
