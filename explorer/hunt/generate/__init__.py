"""Small functions to try: made from the table in `signatures`, or from those of a file."""
