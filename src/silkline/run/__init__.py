"""Puts a crawl together from a spider and its settings, and runs its workers."""
