"""Files of rows, in each format that we read."""
