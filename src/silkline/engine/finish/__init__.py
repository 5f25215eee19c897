"""How a run ends, and how a worker leaves it."""
