"""Gets a request to a server and back: limits, retries, transports, and what a failure means."""
