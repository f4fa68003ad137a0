"""Videos."""

from .video import Video as Video
