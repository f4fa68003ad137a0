"""`score.diarization`: who spoke when, and who said what."""
