"""MMAU: multiple-choice questions on speech, sound and music."""
