"""Waiting for something that another thread or process does."""

import time

# Only ever reached by a failing test, so it can be generous to a loaded machine.
PATIENCE = 60.0


def wait_until(condition, what, timeout=PATIENCE):
    """Return the first true value of `condition()`, or fail saying `what` never happened."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}")
        time.sleep(0.005)
    return value
