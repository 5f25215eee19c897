"""The state of a crawl: its queue, hosts, failures and item log."""
