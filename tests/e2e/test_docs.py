"""Every example in the README and the manual is run, or if it never ends, has its flags checked."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from service.cli import app
from service.config import Config
from tests import EXAMPLES, ROOT
from tests.servers import COMMAND, Server

pytestmark = pytest.mark.e2e

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These go on for ever, or need a store of their own. Each has tests elsewhere.
ENDLESS = re.compile(r"switchpoint (serve|demo|watch|worker|backup|restore)\b")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(block):
    return re.split(r"\n(?=\S)", block.strip())


def run(command, server, folder):
    command = command.replace("localhost:8000", server.url).replace(
        "curl ", "curl -sS --fail-with-body "
    )
    variables = {
        "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}",
        "SWITCHPOINT_URL": server.url,
    }
    return subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=os.environ | variables,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_work(page, own_redis, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    with Server(redis_url=own_redis) as server:
        if page.name == "updates.md":
            server.create("checkout")
        for language, block in blocks(page):
            if language == "python":
                subprocess.run([sys.executable, "-c", block], cwd=tmp_path, check=True)
            elif language == "toml":
                Config(**tomllib.loads(block))
            elif language == "yaml":
                assert yaml.safe_load(block)
            elif language == "console":
                for command, shown in re.findall(
                    r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE
                ):
                    assert run(command, server, tmp_path).stdout.strip() == shown.strip()
            elif language == "sh":
                for command in commands(block):
                    check(command, server, tmp_path)


def check(command, server, folder):
    words = shlex.split(command, comments=True)
    if ENDLESS.match(command):
        app.parse_args(words[1:], exit_on_error=False)
    elif words[0] == "make":
        subprocess.run(["make", "--dry-run", *words[1:]], cwd=ROOT, check=True, capture_output=True)
    elif words[0] not in ("docker", "pip"):  # these need an engine; test_install.py has the other
        done = run(command, server, folder)
        assert done.returncode == 0, (command, done.stdout)
        if "181,178" in command:  # the README shows this one's reply
            assert json.loads(done.stdout)["changes"][0]["summary"][:33] in PAGES[0].read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
