"""What FILE holds, and the command `log`."""
