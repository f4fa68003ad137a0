"""ChartQA: questions about charts."""
