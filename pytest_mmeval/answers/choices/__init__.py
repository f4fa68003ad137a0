"""Multiple choice: a question's options, its key, and which option a reply picks."""
