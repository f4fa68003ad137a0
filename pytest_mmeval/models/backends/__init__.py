"""Who answers: a server, a Python function or a file of answers."""
