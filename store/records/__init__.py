"""The records that the engine stores and that clients receive."""

from autosci.store.records.announcement import Announcement, announcements
from autosci.store.records.base import Record, now
from autosci.store.records.call import Message, ModelCall
from autosci.store.records.event import Event
from autosci.store.records.execution import Curves, Execution, Handle, Outcome, Purpose
from autosci.store.records.inbox import InboxItem, InboxKind, Note
from autosci.store.records.knob import Knob, KnobGroup, Suggestion
from autosci.store.records.machine import Gpu, GpuProcess, Machine
from autosci.store.records.node import BASELINE, UNSETTLED, Node, Operation, Source, Spend, Status
from autosci.store.records.run import Lesson, Run, Setup, State
from autosci.store.records.settings import (
    DEFAULT_EXPERIMENTS,
    Budget,
    KnobRange,
    KnobValue,
    Metric,
    Price,
    ProposerName,
    Role,
    Section,
    Settings,
)
from autosci.store.records.verdict import Check, Comparison, Concern, Decision, Gain, Judge, NextAction, Verdict
from autosci.store.records.views import History, Hit, Snapshot

__all__ = [
    "BASELINE",
    "DEFAULT_EXPERIMENTS",
    "UNSETTLED",
    "Announcement",
    "Budget",
    "Check",
    "Comparison",
    "Concern",
    "Curves",
    "Decision",
    "Event",
    "Execution",
    "Gain",
    "Gpu",
    "GpuProcess",
    "Handle",
    "History",
    "Hit",
    "InboxItem",
    "InboxKind",
    "Judge",
    "Knob",
    "KnobGroup",
    "KnobRange",
    "KnobValue",
    "Lesson",
    "Machine",
    "Message",
    "Metric",
    "ModelCall",
    "NextAction",
    "Node",
    "Note",
    "Operation",
    "Outcome",
    "Price",
    "ProposerName",
    "Purpose",
    "Record",
    "Role",
    "Run",
    "Section",
    "Settings",
    "Setup",
    "Snapshot",
    "Source",
    "Spend",
    "State",
    "Status",
    "Suggestion",
    "Verdict",
    "announcements",
    "now",
]
