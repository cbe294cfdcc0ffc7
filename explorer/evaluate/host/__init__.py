"""Host programs. They are evaluated, and never run as native code."""
