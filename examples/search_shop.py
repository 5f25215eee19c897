from silkline import search

for hit in search("shop.sqlite", "kettle", limit=5):
    print(hit.url, hit.snippet_html())
