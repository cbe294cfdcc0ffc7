"""What each command does. `explorer/cli.py` reads the arguments and calls `do_<command>`."""
