"""From one lease to its outcome. `visitor.py` has the steps in order."""
