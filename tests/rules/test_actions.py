import pytest

from silkline.rules import actions, logins

ORIGIN = "http://shop.test"


@pytest.mark.parametrize(
    "path",
    [
        "/logout",
        "/accounts/log-out/",
        "/users/sign_out",
        "/Logout.aspx",
        "/logout.html",
        "/abmelden",
        "/?logout",
        "/wp-login.php?action=logout",
        "/index.php?title=Special:UserLogout",
        "/admin/user/7/delete/",
        "/delete_user.php?id=7",
        "/deleteUser",
        "/delete_all_users.php",
        "/delete_all_users.action",
        "/cancel.php5?id=7",
        "/cgi-bin/reset.pl",
        "/?do=deleteAllMessages",
        "/orders/7/mark-paid",
        "/quit.php",
        "/post.php?post=7&action=trash",
        "/orders/7/cancel",
        "/shop?add-to-cart=7",
        "/cart/add/7",
        "/course?id=7&sesskey=abc",
        "/a?_wpnonce=1",
        "/list/unsubscribe?u=7",
    ],
)
def test_a_url_that_acts_is_known(path):
    assert actions.in_url(ORIGIN + path)


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/admin/user/7/change/",
        "/catalog-outlet",
        "/blog/outdoors",
        "/design-office",
        "/deleted",
        "/cancellation",
        "/help/how-to-delete-your-account",
        "/docs/sql-delete.html",
        "/search?q=delete",
        "/icons/remove.png",
        "/page?next=/logout",
        "/delivery",
        "/wiki/Kill_Bill",
        "/wiki/Delete_key",
        "/brands/ray-ban",
        "/products/trash-can",
        "/help/reset-password",
        "/blog/sign-off-process",
        "/2020/archive",
        "/model/del-rey-sedan",
        "/users?is_active=1",
    ],
)
def test_a_url_that_only_reads_is_not_taken_for_one(path):
    assert not actions.in_url(ORIGIN + path)


@pytest.mark.parametrize(
    ("text", "attributes", "acts"),
    [
        ("Log out (jo)", {}, True),
        ("Se déconnecter", {}, True),
        ("Выйти", {}, True),
        ("Delete this post", {}, True),
        ("×", {"data-turbo-method": "delete"}, True),
        ("Go", {"onclick": "return confirm('Sure?')"}, True),
        ("Del Smith", {}, False),
        ("Next", {"data-method": "get"}, False),
        ("Delete an account in three steps", {}, False),
        ("How to log out of every device", {}, False),
    ],
)
def test_a_link_is_known_by_its_label_or_its_script(text, attributes, acts):
    assert bool(actions.in_link(ORIGIN + "/7", text, attributes)) is acts


@pytest.mark.parametrize(
    ("pattern", "names_it"),
    [("/delete/", True), (r"\d+/delete", True), ("/admin/", False), ("/admin/.*", False)],
)
def test_a_pattern_names_a_link_only_by_its_own_words(pattern, names_it):
    url = f"{ORIGIN}/admin/7/delete/"
    assert actions.is_named(url, actions.in_url(url), [pattern]) is names_it


@pytest.mark.parametrize(
    ("path", "login", "is_there"),
    [
        ("/login/?next=/a", "/login?next=/b", True),
        ("/i.php?title=Special%3AUserLogin&returnto=A", "/i.php?title=Special:UserLogin", True),
        ("/i.php?title=Rivers", "/i.php?title=Special:UserLogin", False),
    ],
)
def test_a_login_page_is_known_whatever_its_way_back(path, login, is_there):
    assert logins.is_at(ORIGIN + path, ORIGIN + login) is is_there
