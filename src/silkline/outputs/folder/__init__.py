"""`-o DIR/`: a Markdown file for each page, in folders that mirror the URLs."""
