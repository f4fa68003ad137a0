"""From a text to the words that `score.transcription` compares. These files are imported when first needed."""
