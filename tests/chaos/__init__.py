"""A crawl under a seeded schedule of faults, and the checks on what it leaves."""
