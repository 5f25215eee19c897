"""What a page says of itself: its author and dates, its structured data and JSON."""
