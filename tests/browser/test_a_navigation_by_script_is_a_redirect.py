from silkline import Site
from support.apps import app, data
from support.site import Reply, page, plain, redirect


def test_each_way_of_leaving_is_checked_and_merged_as_a_redirect(site, crawled):
    form = '<form method="post" action="/posted"><input name="a" value="é"></form>'
    once = (
        "if (sessionStorage.seen) show('Again'); else (sessionStorage.seen = 1), location.reload()"
    )
    site.routes = {
        "/assign": app("location = '/target'"),
        "/replace": app("await get('/x'); location.replace('/target')"),
        "/form": app("document.forms[0].submit()", form),
        "/reload": app(once),
        "/loop": app("location.reload()"),
        "/rename": app("history.replaceState(0, '', '/renamed'); show('Renamed')"),
        "/modal": app("history.replaceState(0, '', '/list'); show('Modal')"),
        "/download": app("show('Thanks'); await sleep(50); location = '/a.zip'"),
        "/static#/a": "",
        "/notes#/a": "",
        "/hide": app("history.pushState(0, '', '/private'); show('Hidden')"),
        "/tidy?id=5": app("history.replaceState(0, '', '/tidy'); show('Five')"),
        "/router": app("location.hash ||= '#/start'; show(location.hash)"),
        "/old#!/b": "",
    }
    site.routes |= {
        "/": page(*site.routes, "/plain#/anchor", "/plain"),
        "/robots.txt": plain("User-agent: *\nDisallow: /private"),
        "/target": page(text="Target"),
        "/plain": page(text="Plain"),
        "/posted": lambda hit: page(text=f"{hit.method} {hit.body.decode()}"),
        "/old": redirect("/router"),
        "/list": page(text="List"),
        "/a.zip": Reply(headers={"Content-Type": "application/zip"}, body="PK"),
        "/static": "<p>Static</p><script>1</script>",
        "/notes": plain("Notes"),
        "/x": data(1),
    }
    result = crawled(Site(site.url(), types="html,text"), render="auto", ignore_walls=True)
    assert {path: item["text"] for path, item in result.items.items() if path != "/"} == {
        "/target": "Target",
        "/plain": "Plain",
        "/posted": "POST a=%C3%A9",
        "/reload": "Again",
        "/rename": "Renamed",
        "/list": "List",
        "/download": "Thanks",
        "/static": "Static",
        "/notes": "Notes",
        "/tidy?id=5": "Five",
        "/router#/start": "#/start",
        "/router#!/b": "#!/b",
    }
    assert result.failed["/loop"]["kind"] == "redirect_loop"
    assert result.skipped["/private"]["kind"] == "robots"
    assert site.count("/target") == 1
