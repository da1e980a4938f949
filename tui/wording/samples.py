"""How the samples are listed."""

from collections.abc import Sequence

from autosci.engine.api.replies import Sample


def remark(sample: Sample) -> str:
    return (
        f"needs {' and '.join(sample.missing)}: choose it to see how to install" if sample.missing else sample.summary
    )


def listing(samples: Sequence[Sample]) -> str:
    column = max(len(sample.name) for sample in samples) + 2
    lines = []
    for sample in samples:
        lines.append(sample.name.ljust(column) + sample.summary)
        if sample.missing:
            lines.append(f"{' ' * column}needs {' and '.join(sample.missing)}: {sample.install}")
    return "\n".join([*lines, "", "Run one with `autosci-tui demo NAME`."])
