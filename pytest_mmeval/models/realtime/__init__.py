"""Holds conversations with a Realtime server over WebSockets. `protocols/realtime*.py` say what the events mean."""
