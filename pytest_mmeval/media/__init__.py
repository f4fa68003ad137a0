"""Media, read only when its bytes are needed. Each kind and each edit has one line here."""

from .audio import Audio
from .audio.channels import Channels
from .audio.cut import Cut
from .degradations.degradation import register_degradations
from .degradations.pictures import Blur, Dim, Jpeg, Scale
from .degradations.sound import Babble, Dropout, Noise, Opus, Reverb, Telephone
from .image import Image
from .image.picture import Page
from .kinds import register_kind
from .transforms import register_edit
from .video.soundtrack import Soundtrack
from .video.video import EachFrame, OneFrame, Video, VideoCut

# A record lists a row's media in this order, so a new kind goes last.
register_kind(Audio)
register_kind(Image)
register_kind(Video)

register_edit(Cut)
register_edit(Channels)
register_edit(Page)
register_edit(Soundtrack)
register_edit(VideoCut)
register_edit(EachFrame)
register_edit(OneFrame)

register_degradations(Noise, Babble, Telephone, Opus, Reverb, Dropout)
register_degradations(Blur, Jpeg, Scale, Dim)
