"""Proofs that pure ops are refined by others. Only a worker imports the modules here."""
