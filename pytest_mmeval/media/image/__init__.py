"""Pictures."""

from .picture import Image as Image
