from agents import model  # noqa: F401
from served import test_heard, test_twice  # noqa: F401
