"""The server's side of each part of the workbench: what it is sent, and what it may ask for."""
