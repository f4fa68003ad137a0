"""MMMU and MMMU-Pro: college-level questions with pictures."""
