"""Everything that answers: endpoints, agents, the judge, tools, and the journal of their replies."""
