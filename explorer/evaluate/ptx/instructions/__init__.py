"""What each instruction computes. Importing a module here adds its rows to the table."""
