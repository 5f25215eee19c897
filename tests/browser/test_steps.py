import struct

from silkline import Click, Fill, Press, Request, Screenshot, Script, Scroll, Spider, Wait
from support.apps import app, data
from support.site import Gate, Reply, page

MORE = """let n = 0; const button = document.querySelector("button");
button.onclick = async (event) => {
  document.querySelector("#app").append(event.isTrusted ? await get(`/api?n=${++n}`) : "?");
  button.disabled = n === 3;
}"""
FEED = """const list = document.querySelector("#app"), end = document.querySelector("hr");
const more = async () => list.children.length < 4 && list.insertAdjacentHTML(
  "beforeend", `<p style="height: 2000px">${await get(`/api?n=${list.children.length}`)}</p>`);
new IntersectionObserver(([entry]) => entry.isIntersecting && more()).observe(end)"""
SEARCH = """document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  show([...new FormData(event.target).values()].join("+"));
}"""
SLOTS = """show("given"); document.querySelector("p").attachShadow({mode: "open"}).innerHTML =
  "<b>In</b><slot>fallback</slot>" """
FIELDS = "<form><input name=q value=old><select name=s><option>a<option value=2>Two</select></form>"


class Stepping(Spider):
    def __init__(self, site, steps):
        self.site, self.steps = site, steps

    def definition(self):
        return {}

    def start(self):
        for path, steps in self.steps.items():
            yield Request(self.site.url(path), render=steps)

    def parse(self, response):
        yield {
            "url": response.request.url,
            "at": response.url,
            "text": " ".join(response.css("#app ::text").getall()),
            "calls": [(call.request.method, call.json()) for call in response.calls],
            "results": response.script_results,
        }


def test_steps_are_taken_in_order_and_the_pages_calls_are_kept(site, crawled, tmp_path):
    far = '<div style="height: 3000px"></div>'
    site.routes = {
        "/more": app(MORE, far + "<button>More</button>"),
        "/feed": app(FEED, "<hr>"),
        "/search": app(SEARCH, FIELDS),
        "/leaves": app("", '<a href="/feed">Go on</a>'),
        "/shot": app("show('Smile')", far + '<img src="/low.png" loading="lazy">'),
        "/wrong": app("show('Here')"),
        "/slots": app(SLOTS),
    }
    site.fallback = lambda hit: data(hit.path.partition("=")[2])
    scripts = ["1 + 1", "async () => ({a: [null]})", "function () { return 'é' }", "let a = 4; a"]
    steps = {
        "/more": [Click(".banner", optional=True), Click("text=more", repeat=20)],
        "/feed": Scroll(),
        "/search": [Fill("input", "kettle é"), Fill("select", "Two"), Press("input"), Wait("p")],
        "/leaves": [Click("//a"), Scroll(repeat=1)],
        "/shot": [*map(Script, scripts), Screenshot(tmp_path / "shots" / "a.png")],
        "/slots": [Script("history.pushState(0, '', '/there')")],
        "/wrong": [Script("password.length")],
    }
    result = crawled(Stepping(site, steps))
    assert result.text("/more") == "123"
    assert result.items["/more"]["calls"] == [["GET", "1"], ["GET", "2"], ["GET", "3"]]
    assert result.text("/feed") == "0 1 2 3"
    assert result.text("/search") == "kettle é+2"
    assert (result.text("/leaves"), result.items["/leaves"]["at"]) == ("0 1", site.url("/feed"))
    assert (result.text("/slots"), result.items["/slots"]["at"]) == ("In given", site.url("/there"))
    assert result.items["/shot"]["results"] == [2, {"a": [None]}, "é", 4]
    width, height = struct.unpack(">II", (tmp_path / "shots" / "a.png").read_bytes()[16:24])
    assert (width, height > 3000, site.count("/low.png")) == (1280, True, 1)
    failure = result.failed["/wrong"]
    assert failure["message"] == "Script number 1: ReferenceError: password is not defined"
    assert failure["attempts"] == 1


def test_a_rendered_login_serves_plain_requests_and_later_pages(site, crawled):
    sign_in = """document.forms[0].onsubmit = () => {
      localStorage.token = "t"; document.cookie = "made=here";
    }"""
    form = '<form method=post action="/session"><input name=p><button>Go</button></form>'

    site.routes = {
        "/login": Reply(headers={"Set-Cookie": "csrf=1"}, body=app(sign_in, form)),
        "/session": Reply(303, {"Location": "/home", "Set-Cookie": "sid=9; HttpOnly"}),
        "/home": app("show('Welcome')"),
        "/plain": lambda hit: f"<p id=app>{' '.join(sorted(hit.headers['Cookie'].split('; ')))}",
        "/app": app(
            "show(localStorage.token + document.cookie.includes('sid') + await get('/me'))"
        ),
        "/me": lambda hit: data("sid=9" in hit.headers["Cookie"]),
    }

    class Member(Stepping):
        def login(self):
            steps = [Fill("input", "hunter2"), Click("button")]
            yield Request(site.url("/login"), self.welcome, render=steps)

        def welcome(self, response):
            assert response.main_text == "Welcome"

    result = crawled(Member(site, {"/plain": None, "/app": True}))
    (posted,) = site.hits("/session")
    assert (posted.body, "csrf=1" in posted.headers["Cookie"]) == (b"p=hunter2", True)
    assert result.text("/plain") == "csrf=1 made=here sid=9"
    assert result.text("/app") == "tfalsetrue"


def test_plain_pages_pass_those_that_wait_for_a_tab(site, crawled, state):
    plain = [f"/plain/{n}" for n in range(10)]
    apps = [f"/app/{n}" for n in range(3)]
    shells = [f"/shell/{n}" for n in range(3)]
    gate = Gate(data("Shown"))

    def last_plain(hit):
        gate.open()
        return page()

    site.routes = dict.fromkeys(apps + shells, app("show(await get('/api'))")) | {"/api": gate}
    site.routes |= dict.fromkeys(plain, page()) | {plain[-1]: last_plain}
    steps = dict.fromkeys(apps, True) | dict.fromkeys(shells + plain)
    options = {"tabs": 1, "per_host": 2, "state": state, "ignore_walls": True}
    result = crawled(Stepping(site, steps), render="auto", **options)
    assert [result.text(path) for path in apps + shells] == ["Shown"] * 6
    assert sorted(site.paths()) == sorted([*steps, *["/api"] * 6])
    before = [hit.path for hit in site.hits() if hit.start < site.hits(plain[-1])[0].start]
    assert [path for path in before if path in apps] == apps[:1]


def test_what_must_not_be_repeated_is_not_by_way_of_a_navigation(site, make_site, crawled):
    beside = make_site()
    form = '<form method=post action="{}"><button>Buy</button></form>'
    site.routes = {
        "/cart": app("", form.format("/order")),
        "/door": app("location = '/shop'"),
        "/shop": app("onclick = () => fetch('/pay', {method: 'POST'})", "<button>Pay</button>"),
        "/sly": app("document.forms[0].submit()", form.format(beside.url())),
        "/order": Reply(500),
        "/pay": Reply(429),
    }

    class Buying(Stepping):
        def start(self):
            yield Request(site.url("/cart"), render=Click("button"))
            yield Request(site.url("/door"), render=Click("button"), idempotent=False)
            yield Request(site.url("/sly"), render=True)

    for options in {}, {"retry_failed": True}:
        result = crawled(Buying(site, {}), **options)
    assert (result.failed.keys(), result.skipped["/sly"]["kind"]) == ({"/cart", "/door"}, "private")
    assert (site.count("/order"), site.count("/pay"), beside.count()) == (1, 1, 0)
