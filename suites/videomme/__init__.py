"""Video-MME: multiple-choice questions about videos."""
