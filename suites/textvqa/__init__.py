"""TextVQA: questions about the text in photographs."""
