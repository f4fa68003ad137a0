"""The ways in which a sample or a run can end without a score."""


class SampleError(Exception):
    """This sample has no usable answer, through no fault of the model. It becomes an `error`."""


class SetupError(Exception):
    """Something must change before any sample can succeed. It stops the run with this one message."""


class ToolError(Exception):
    """The model used a tool wrongly. The message goes back to the model, which may try again."""


class RunStopped(BaseException):
    """Unwinds a body once the run is stopping. Not an Exception, so that a body cannot score it."""
