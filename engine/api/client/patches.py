"""`client.patches`."""

import os

from autosci.engine.api.client.channel import Subject
from autosci.engine.api.commands.patches import ApprovePatch, ListPatches, RejectPatch, ShowPatch
from autosci.engine.api.commands.signals import EXPERIMENTS, RUNS, Forged, ForgePatches, TryPatch
from autosci.store.records import Patch, PatchStatus


class Patches(Subject):
    """Changes to skills, templates and memory that await approval. `patch` is an id, such as "p1"."""

    def show(self, patch: str) -> Patch:
        """With its diff, rationale, trials and evidence."""
        return self._channel.send(ShowPatch(patch=patch))

    def approve(self, patch: str, *, digest: str | None = None, text: str | None = None) -> Patch:
        """`digest` is that of the diff which you read. `text` is your edit of the patch's `text`, to apply instead."""
        return self._channel.send(ApprovePatch(patch=patch, digest=digest, text=text))

    def reject(self, patch: str, reason: str = "") -> Patch:
        """It does not come back without new evidence."""
        return self._channel.send(RejectPatch(patch=patch, reason=reason))

    def forge(self, run: str | None = None) -> Forged:
        """Makes patches now, for the project of a run or for all. It may ask that run's model."""
        return self._channel.send(ForgePatches(run=run, environment=dict(os.environ)))

    def try_out(self, patch: str, *, compare: bool = False, runs: int = RUNS, experiments: int = EXPERIMENTS) -> Patch:
        """Replays stored cases under both versions. With `compare`, it starts a comparison and returns at once."""
        asked = TryPatch(patch=patch, compare=compare, runs=runs, experiments=experiments, environment=dict(os.environ))
        return self._channel.send(asked)

    def list(self, status: PatchStatus | None = None) -> list[Patch]:
        """Oldest first."""
        return self._channel.send(ListPatches(status=status)).patches
