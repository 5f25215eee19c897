"""Servers to crawl and a way to run the command, shared by all the tests."""
