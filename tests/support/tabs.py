"""Driving the dashboard in a Playwright tab whose clock is installed."""

import time

from support.waiting import wait_until


def refreshed(tab, condition):
    """Hurry the page's timer on until `condition()` holds."""

    def has_changed():
        tab.clock.fast_forward(2000)
        time.sleep(0.05)
        return condition()

    wait_until(has_changed, "the page to change")


def open_everything(tab):
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
