"""What decides whether a run passes: thresholds, regressions, baseline files and stopping early."""
