"""The feed of changes that `--changes` gets. `feed.py` has the steps in order."""
