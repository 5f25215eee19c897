"""MediaWiki, cgit and Django's admin, each as a `fallback` of the scripted site, which logs."""

import http.client
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from email.parser import BytesHeaderParser
from io import BytesIO
from pathlib import Path

from PIL import Image

from support.programs import require, require_path
from support.site import ROBOTS, Reply, reserve_port
from support.waiting import wait_until

_OF_A_CONNECTION = ("connection", "content-length", "transfer-encoding")


def _run(*command, **options):
    done = subprocess.run(command, capture_output=True, check=False, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout


def _reply(status, headers, body):
    names = {name.title() for name in headers if name.lower() not in _OF_A_CONNECTION}
    return Reply(status, {name: headers.get_all(name) for name in names}, body)


class _Server:
    """A program that speaks HTTP on a port of its own, to which each hit is passed on."""

    def _start(self, command_for, **options):
        self._reservation = reserve_port("127.0.0.1")
        self._address = self._reservation.getsockname()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = command_for("{}:{}".format(*self._address))
        # Linux shares the processor out between sessions first, so other tests cannot starve it.
        self._process = subprocess.Popen(command, start_new_session=True, **quiet, **options)
        wait_until(self._is_listening, f"{command[0]} to listen")

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(self._address) == 0

    def __call__(self, hit):
        if hit.path == ROBOTS:
            return Reply(404)
        with closing(http.client.HTTPConnection(*self._address)) as connection:
            connection.request(hit.method, hit.path, hit.body or None, dict(hit.headers))
            answer = connection.getresponse()
            return _reply(answer.status, answer.headers, answer.read())

    def close(self):
        self._process.kill()
        self._process.wait()
        self._reservation.close()


class MediaWiki(_Server):
    """A wiki at `origin` with `articles`, by title, and one uploaded picture, `Map.png`."""

    def __init__(self, directory, origin, articles):
        php, home = require("php"), require_path("/usr/share/mediawiki")
        settings, root, scripts = (
            directory / "LocalSettings.php",
            directory / "www",
            home / "maintenance",
        )
        (root / "uploads").mkdir(parents=True)
        for each in home.iterdir():
            (root / each.name).symlink_to(each)
        environment = os.environ | {"MW_CONFIG_FILE": str(settings)}
        _run(
            *(php, scripts / "install.php", "--dbtype=sqlite", f"--dbpath={directory}"),
            *(f"--confpath={directory}", f"--server={origin}", "--scriptpath="),
            *("--pass=a-long-password", "--skins=Vector", "Wiki", "Admin"),
            env=environment,
        )
        with settings.open("a") as file:
            file.write(
                f"$wgEnableUploads = true; $wgUploadDirectory = '{root}/uploads';"
                f" $wgUploadPath = '/uploads'; $wgCacheDirectory = '{directory}/cache';"
                " $wgUsePathInfo = true; $wgJobRunRate = 0;"
                # Each page would read its messages from the database, for a third of its time.
                " $wgLocalisationCacheConf['store'] = 'array'; $wgUseDatabaseMessages = false;"
            )
        (sources := directory / "sources").mkdir()
        Image.new("RGB", (40, 40)).save(sources / "Map.png")
        _run(php, scripts / "importImages.php", sources, env=environment)
        for title, text in articles.items():
            (sources / f"{title}.txt").write_text(text)
        texts = sorted(sources.glob("*.txt"))
        _run(php, scripts / "importTextFiles.php", "--overwrite", "--rc", *texts, env=environment)
        _run(php, scripts / "runJobs.php", env=environment)
        self.picture = next(root.glob("uploads/?/??/Map.png"))
        self._start(
            lambda address: [php, "-d", "opcache.enable_cli=1", "-S", address, "-t", root],
            env=environment,
        )


class Cgit:
    """One repository, `/notes/`, with some commits to three files and a tag."""

    def __init__(self, directory, commits):
        self._program, git = require_path("/usr/lib/cgit/cgit.cgi"), require("git")
        repository, self._config = directory / "notes", directory / "cgitrc"
        in_it = git, "-C", repository, "-c", "user.name=A", "-c", "user.email=a@example.com"
        _run(git, "init", "--initial-branch=main", repository)
        for number in range(commits):
            with (repository / f"part{number % 3}.txt").open("a") as file:
                file.write(f"This is line {number} of the notes.\n")
            _run(*in_it, "add", ".")
            # Long ago, so that no page says how many seconds old it is.
            dates = {f"GIT_{who}_DATE": f"2020-01-{number + 1:02}T12:00Z" for who in _DATED}
            _run(*in_it, "commit", "-m", f"Write line {number}", env=os.environ | dates)
        _run(*in_it, "tag", "v1")
        self._config.write_text(f"virtual-root=/\nrepo.url=notes\nrepo.path={repository}/.git\n")

    def __call__(self, hit):
        path, _, query = hit.path.partition("?")
        if path == ROBOTS:
            return Reply(404)
        asked = {"PATH_INFO": path, "QUERY_STRING": query, "HTTP_HOST": hit.headers["Host"]}
        given = _run(self._program, env={"CGIT_CONFIG": str(self._config), **asked})
        head, _, body = given.partition(b"\n\n")
        headers = BytesHeaderParser().parse(BytesIO(head))
        return _reply(int(headers.get("Status", "200")[:3]), headers, body)


_DATED = "AUTHOR", "COMMITTER"
_PEOPLE = """
from django.contrib.auth.models import Group, User
from django.core.management import call_command
call_command("migrate")
User.objects.create_superuser("admin", password={password!r})
for number in range({users}):
    User.objects.create(username=f"user{{number}}", email=f"u{{number}}@example.com")
for number in range({groups}):
    Group.objects.create(name=f"group{{number}}")
"""


class DjangoAdmin(_Server):
    """A new project whose `/admin/` lets in `admin`, and lists some other users and groups."""

    def __init__(self, directory, password, users, groups):
        _run(sys.executable, "-m", "django", "startproject", "shop", directory)
        with (directory / "shop" / "settings.py").open("a") as file:
            file.write("PASSWORD_HASHERS = ['django.contrib.auth.hashers.MD5PasswordHasher']\n")
        manage = sys.executable, directory / "manage.py"
        _run(*manage, "shell", "-c", _PEOPLE.format(password=password, users=users, groups=groups))
        self._database = Path(directory, "db.sqlite3")
        self._start(lambda address: [*manage, "runserver", "--noreload", address])

    def sql(self, query):
        with closing(sqlite3.connect(self._database, timeout=30)) as database, database:
            return database.execute(query).fetchall()

    def contents(self):
        """Every row of every table, but for the sessions and the time of the last login."""
        tables = self.sql("SELECT name FROM sqlite_master WHERE type = 'table'")
        found = {name: self.sql(f"SELECT * FROM {name}") for (name,) in tables}
        found["auth_user"] = [(*row[:2], *row[3:]) for row in found["auth_user"]]
        return found | {"django_session": None}
