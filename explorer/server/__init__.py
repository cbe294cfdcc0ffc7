"""Visitors, their limits and their work in the background."""
