"""One file for each protocol, which builds a request and reads a reply. The sending is left to `http/`."""
