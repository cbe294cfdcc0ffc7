"""Runs on another machine, through ssh."""
