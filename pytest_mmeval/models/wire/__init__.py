"""One file for each protocol, which builds a request and reads a reply. Nothing here sends anything."""
