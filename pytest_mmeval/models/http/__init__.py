"""Gets a request to a server and back over HTTP, and tells which fault a failure is."""
