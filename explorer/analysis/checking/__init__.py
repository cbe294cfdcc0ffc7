"""The work behind `check`: evaluate the IR before and after a step, and compare."""
