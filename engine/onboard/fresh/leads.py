"""Looks for known methods with the search that the user has configured. It blocks."""

import json
import subprocess
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib.parse import urlencode, urlsplit

from autosci.engine.secrets import Secrets
from autosci.engine.text import one_line

_MOST_LEADS, _LONGEST_LEAD, _LONGEST_QUERY = 8, 600, 200
_LARGEST_REPLY = 2_000_000
_PATIENCE = 30.0


class SearchFailed(Exception):
    pass


def leads(search: str, query: str, environment: Mapping[str, str]) -> list[str]:
    """`search` is `github`, the address of a SearXNG server, or a shell command."""
    query = one_line(query, _LONGEST_QUERY)
    try:
        if search == "github":
            found = _on_github(query, environment)
        elif search.startswith(("http://", "https://")):
            address = search.rstrip("/").removesuffix("/search")
            hits = _fetch(f"{address}/search?{urlencode({'q': query, 'format': 'json'})}", {}, environment)["results"]
            found = [f"{hit.get('title')}: {hit.get('content') or ''} ({hit.get('url')})" for hit in hits]
        else:
            found = _by_command(search, query, environment)
    except (OSError, HTTPException, subprocess.TimeoutExpired) as error:
        raise SearchFailed(one_line(str(error), 200)) from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise SearchFailed("its reply is not the JSON of a search") from None
    redact = Secrets(environment).redact
    return [one_line(redact(lead), _LONGEST_LEAD) for lead in found if lead.strip()][:_MOST_LEADS]


def _on_github(query: str, environment: Mapping[str, str]) -> list[str]:
    address = environment.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")
    headers = {"Authorization": f"Bearer {token}"} if (token := environment.get("GITHUB_TOKEN")) else {}
    # Every word must match, and the first ones say the most.
    terms = urlencode({"q": " ".join(query.split()[:4]), "sort": "stars", "per_page": _MOST_LEADS})
    hits = _fetch(f"{address}/search/repositories?{terms}", headers, environment)["items"]
    return [f"{hit['full_name']}: {hit.get('description') or ''} ({hit.get('html_url')})" for hit in hits]


def _fetch(url: str, headers: Mapping[str, str], environment: Mapping[str, str]) -> Any:
    request, address = urllib.request.Request(url, headers={"User-Agent": "autosci-tui"}), urlsplit(url)
    for name, value in headers.items():
        request.add_unredirected_header(name, value)
    # The caller's proxy, and not the engine's.
    proxy = environment.get(f"{address.scheme}_proxy") or environment.get(f"{address.scheme.upper()}_PROXY")
    proxies = {address.scheme: proxy} if proxy and address.hostname not in ("localhost", "127.0.0.1", "::1") else {}
    with urllib.request.build_opener(urllib.request.ProxyHandler(proxies)).open(request, timeout=_PATIENCE) as reply:
        return json.loads(reply.read(_LARGEST_REPLY))


def _by_command(command: str, query: str, environment: Mapping[str, str]) -> list[str]:
    """The query comes from a model, so it travels in a variable and never in the command."""
    variables = {**environment, "AUTOSCI_QUERY": query}
    folder = environment.get("PWD")
    done = subprocess.run(
        command, shell=True, env=variables, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE
    )
    if done.returncode:
        raise SearchFailed(f"exit status {done.returncode}: {one_line(done.stderr.decode(errors='replace')[-200:])}")
    return done.stdout[:_LARGEST_REPLY].decode(errors="replace").splitlines()
