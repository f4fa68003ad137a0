"""The ways in which corpora and other tools lay out their data, one to a file."""
