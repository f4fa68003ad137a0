"""Keeps the run folder while the run goes on, and gives the gates' decisions to pytest."""
