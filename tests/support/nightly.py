"""One crawl that is run again and again, and pages that answer 304."""

from hashlib import sha1

from silkline import Site, crawl
from support.command import OUTPUT, paths_of
from support.site import Reply, page

FEED = "changes.jsonl"
FIELDS = "url,status,title,depth,fetched_at"


def tagged(body, **headers):
    """A route with an ETag. `headers` are written as in `Cache_Control`."""
    sent = {"ETag": f'"{sha1(body.encode()).hexdigest()}"'}
    sent |= {name.replace("_", "-"): value for name, value in headers.items()}

    def route(hit):
        if hit.headers["If-None-Match"] == sent["ETag"]:
            return Reply(304, sent | {"Content-Type": None})
        return Reply(200, sent, body)

    return route


def titled(title, *links, **headers):
    return tagged(page(*links, title=title, text=f"All about {title}."), **headers)


def section():
    """Routes in which `/guide/1` and `/guide/2` can be reached only through `/guide`."""
    return {
        "/": titled("home", "/about", "/guide"),
        "/about": titled("about"),
        "/guide": titled("guide", "/guide/1", "/guide/2"),
        "/guide/1": titled("first"),
        "/guide/2": titled("second"),
    }


class Nightly:
    """Each call is the next run. The site's log then has that run's requests alone."""

    def __init__(self, site, command, state):
        self.site, self.command, self.state = site, command, state

    def __call__(self, spider=None, **options):
        self.site.forget()
        usual = {"output": OUTPUT, "delay": 0, "retries": 0, "max_failed": 50, "again": True}
        where = {"state": self.state, "name": "nightly"}
        return crawl(spider or Site(self.site.url(), fields=FIELDS), **usual | where | options)

    def statuses(self):
        """What the site answered for each page."""
        return {hit.path: hit.status for hit in self.site.hits() if hit.path != "/robots.txt"}

    def pages(self):
        """The items, by path."""
        items = self.command.items()
        found = {paths_of([item])[0]: item for item in items}
        assert len(found) == len(items)
        return found

    def titles(self):
        return {path: item["title"] for path, item in self.pages().items()}

    def lines(self):
        return self.command.items(FEED)

    def changes(self):
        """Each line's change and its key, sorted. A key that is a URL is cut to its path."""
        home = self.site.url("")
        return sorted(
            (each["change"], str(each["key"]).removeprefix(home)) for each in self.lines()
        )

    def failures(self):
        return self.command.failures("--state", self.state)
