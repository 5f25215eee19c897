"""The step between a reply and its judgment, in which a browser may run the page's scripts."""
