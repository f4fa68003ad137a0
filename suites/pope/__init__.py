"""POPE: whether a model sees objects that are not there."""
