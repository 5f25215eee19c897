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


def follow(tab, name):
    """Click a link, and wait for its page. As that loads, its `#fragment` takes the focus."""
    with tab.expect_event("load"):
        tab.get_by_role("link", name=name).click()


def submit(tab, box, text):
    """Send a form that leads to another page, and wait for that page."""
    box.fill(text)
    with tab.expect_event("load"):
        box.press("Enter")


def open_everything(tab):
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
