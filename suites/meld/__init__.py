"""MELD acoustic impressions: one sentence on how an utterance sounds."""
