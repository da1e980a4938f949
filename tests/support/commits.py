"""Small runs and bulky commits, for tests of the store itself."""

import random

from autosci.store.database import Attachments, digest_of
from autosci.store.records import Event, Metric, Node, Run, Settings, Setup, Source

SETTINGS = Settings(run="true", edit=["a"], metric=Metric(name="loss", direction="minimize"))
BASE = Node(id=0, parent=None, operation="baseline")
CONTENT = b"\xef\xbb\xbfLR = 0.1\r\n\xff"


def begin(store):
    run = Run(id=store.new_run_id(), name="one", project="project", settings=SETTINGS)
    attachments = Attachments(setup=Setup(editable={"a": digest_of(CONTENT)}), blobs=[CONTENT, CONTENT])
    store.commit(Event(number=1, kind="run_started", run=run, nodes=[BASE]), attachments)
    return run


def content_of(node, size):
    """It cannot be compressed."""
    return random.Random(node).randbytes(size)


def proposal(node, size):
    """The records and the attachments that add a node, with one file."""
    content = content_of(node, size)
    source = Source(node=node, files={"a": digest_of(content)}, fingerprint=str(node), proposer="llm")
    return {"nodes": [Node(id=node, parent=0, operation="draft")], "sources": [source]}, Attachments(blobs=[content])


def add_nodes(store, run, count, size):
    """Event N + 1 adds node N."""
    first = store.last_event(run.id)
    for node in range(first, first + count):
        records, attachments = proposal(node, size)
        store.commit(Event(number=node + 1, kind="node_proposed", run=run, **records), attachments)


def propose(ledger, size):
    records, attachments = proposal(len(ledger.tree.nodes), size)
    return ledger.commit("node_proposed", attachments=attachments, **records)


def whole_nodes(store, run):
    """How many there are beside the baseline, each checked to be there once, with its event and its file."""
    history = store.history(run)
    count = len(history.nodes) - 1
    assert [node.id for node in history.nodes] == list(range(count + 1)) and history.event == count + 1
    for table, expected in (("events", count + 1), ("nodes", count + 1), ("sources", count)):
        assert list(store.rows(f"SELECT count(*) FROM {table} WHERE run = ?", run)) == [(expected,)]
    contents = dict(store.rows("SELECT digest, sha256(content) FROM blobs WHERE run = ?", run))
    assert all(contents[source.files["a"]] == source.files["a"] for source in history.sources)
    return count
