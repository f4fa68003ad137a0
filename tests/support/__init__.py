"""Real parts for tests: projects that pytest runs in, loopback servers, and media."""
