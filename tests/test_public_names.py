"""Programs rely on these. A name may be added here, but never removed or renamed."""

import importlib
import inspect
from pkgutil import iter_modules

import pytest

import silkline
import silkline.scrapy
import silkline.testing
from silkline.cli.parser import build
from silkline.options.settings import OPTIONS

MODULES = {
    silkline: """
        Blocked Check Click Download Failure Fetch Fill Hit LoggedOut Output OutputError Press
        Report Request Response Retry Screenshot Script Scroll Settings SilklineError Site Skip
        Spider Stop StoreError UsageError Wait __version__ acrawl crawl search stream
    """,
    silkline.scrapy: "Adapter adapt",
    silkline.testing: "Result make_response run_callback",
}
RELEASED_IMPORTS = {
    "errors": """
        LoggedOut OutputClosedError OutputError OutputUnreachableError PageLimitError Retry
        SilklineError Skip Stop StoreError UsageError
    """,
    "report": "Note Report Totals Verdict",
    "response": "Failure Headers PageLimitError Request Response UsageError",
    "scrapy.stored": "Stored",
    "settings": "DEFAULTS GROUPS HEALTH OPTIONS Option Settings flags",
    "site": "Check Fetch Site",
    "spider": "Failure Report Request Response Settings Spider UsageError domains",
}
MEMBERS = {
    "Failure": "attempts error exhausted kind message request response sent skipped status",
    "Hit": "highlights pieces row score section snippet snippet_html title url",
    "Output": "close forget_after name open write",
    "Report": """
        active changes counters done ended ending exit_code failed feeds fetched healthy items judge
        location name outputs pages pending problems reason seconds signal skipped state written
    """,
    "Request": """
        accept_status aside body callback cb_kwargs cookie_jar cookies dont_filter errback
        follow_redirects headers idempotent is_probe max_age max_size method omit_headers
        priority proxy
        render retries timeout url
    """,
    "Response": """
        address attempts bad_links base_url cached calls css download encoding failure fetched_at
        follow follow_all is_queued json links main_text markdown metadata metas protocol redirects
        referrer remembered rendered replace request script_json script_results seconds selector
        sent structured submit text text_of texts_of tree urljoin xpath
    """,
    "Spider": """
        add_request after_fault after_reply allowed_domains allows always_publish before_send
        builder_for can_retry_failed count counts_every_attempt definition excuse_for fingerprint
        fingerprint_request gist_of gives_failure_items gives_outlines has_hooks item_for_failure
        keeps_unread_files logger login member_name merge_redirects name name_in_redis
        needs_login_steps needs_visible_text obeys_noindex on_attempt on_close on_error on_idle
        on_open one_item_per_url outputs parse prepare_for_folder process_item requests_from_seed
        seeds_known_beforehand settings settings_at skips_with_items start start_urls stop_crawl
        tries_every_link vet_settings wants_body
    """,
}
PARAMETERS = {
    "Request": """
        url callback errback method headers body json form cb_kwargs priority dont_filter retries
        idempotent accept_status timeout proxy max_size aside follow_redirects cookies cookie_jar
        render max_age omit_headers
    """,
    "acrawl": "spider output settings arguments options",
    "crawl": "spider output settings arguments options",
    "search": "path query limit",
    "stream": "spider output settings arguments options",
}
SETTINGS = """
    accept_status again allow_private auth backoff browser ca_file cache callback_timeout changes
    concurrency contact cookies delay depth fail_if files fresh headers hosts ignore_changes
    ignore_meta_robots ignore_robots ignore_walls incremental insecure
    key max_age max_barren max_calendar
    max_callback_errors max_calls
    max_chain max_combinations max_crawl_delay max_failed max_idle max_links max_missing max_pages
    max_repeats max_shrink max_size max_time max_url_length max_wait min_items name no_persist
    notify overwrite pace_by patience per_host proxy render required_fields retries retry_failed
    retry_status run_without seed_key shards skip_calls state tabs timeout user_agent wait wait_for
    warc warc_size workers
"""
COMMANDS = """
    add check crawl dashboard demo export failures fetch pace pause resume retry run search shell
    status
"""


def members(kind):
    names = {*dir(kind), *getattr(kind, "__annotations__", ())}
    return sorted(name for name in names if not name.startswith("_"))


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_a_module_exports_these_names(module):
    assert sorted(module.__all__) == MODULES[module].split()
    for name in set(module.__all__) - {"__version__"}:
        exported = getattr(module, name)
        assert callable(exported)
        assert exported.__doc__


@pytest.mark.parametrize("name", MEMBERS)
def test_a_class_has_these_members(name):
    assert members(getattr(silkline, name)) == MEMBERS[name].split()


@pytest.mark.parametrize("name", PARAMETERS)
def test_a_call_takes_these_parameters(name):
    assert list(inspect.signature(getattr(silkline, name)).parameters) == PARAMETERS[name].split()


def test_the_settings_and_the_commands_are_these():
    assert sorted(OPTIONS) == SETTINGS.split()
    assert sorted(build()[1]) == COMMANDS.split()


@pytest.mark.parametrize("module", RELEASED_IMPORTS)
def test_a_released_import_still_works(module):
    imported = importlib.import_module(f"silkline.{module}")
    assert [name for name in RELEASED_IMPORTS[module].split() if not hasattr(imported, name)] == []


def test_no_package_hides_a_function():
    assert not set(silkline.__all__) & {each.name for each in iter_modules(silkline.__path__)}
