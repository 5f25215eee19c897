"""What it costs to render pages in a browser."""
