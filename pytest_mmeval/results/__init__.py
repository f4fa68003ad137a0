"""Records, the run folder, statistics and gates."""
