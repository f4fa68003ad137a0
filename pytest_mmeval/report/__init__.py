"""Text, Markdown, JUnit and HTML, all made from a run."""
