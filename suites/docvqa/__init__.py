"""DocVQA: questions about scanned documents."""
