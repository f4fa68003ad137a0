"""Who answers: a backend for each kind of model, and the table of those kinds."""
