"""The parts of the page, one to a module."""
