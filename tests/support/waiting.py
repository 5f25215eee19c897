"""Waiting for something that another thread or process does."""

import time

# Only ever reached by a failing test, so it can be generous to a loaded machine.
PATIENCE = 60.0


def wait_until(condition, what, timeout=PATIENCE):
    """Return the first true value of `condition()`, or fail saying `what` never happened."""
    deadline = time.monotonic() + timeout
    while True:
        began = time.thread_time()
        if value := condition():
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}")
        # A costly look is taken less often, or it would take a core from what it waits for.
        cost = time.thread_time() - began
        time.sleep(min(max(0.005, 15 * cost), 0.1))
