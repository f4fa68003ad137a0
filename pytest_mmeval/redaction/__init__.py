"""Keeps secrets and encoded media out of everything that we write.

`structure.py` finds a secret by where it stands: under a telling name, or in a URL. `known.py` remembers those that
were found, and hides them wherever else they turn up.
"""

from .environment import watch_environment
from .known import hide, hide_secrets_in, redact, safe_message, seal, unseal, without_keys, without_secrets
from .looks import HIDDEN

__all__ = [
    "HIDDEN",
    "hide",
    "hide_secrets_in",
    "redact",
    "safe_message",
    "seal",
    "unseal",
    "watch_environment",
    "without_keys",
    "without_secrets",
]
