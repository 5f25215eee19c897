"""Every SQL command of the PostgreSQL manual. `-a manual=URL` says where the manual is."""

from silkline import Spider


class SqlCommands(Spider):
    def start(self):
        yield f"{self.manual.rstrip('/')}/sql-commands.html"

    def parse(self, response):
        yield from response.follow_all(css=".toc .refentrytitle a", callback=self.command)

    def command(self, response):
        synopsis = "\n\n".join(response.texts_of(".refsynopsisdiv pre"))
        yield {"name": response.text_of(".refnamediv h2"), "synopsis": synopsis}
