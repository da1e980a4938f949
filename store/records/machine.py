"""What the machine is doing at one instant. A field is None where the driver would not say."""

from autosci.store.records.base import Record


class GpuProcess(Record):
    pid: int
    """In a container this is the host's number for the process."""
    memory: int | None = None
    """Bytes."""
    user: str | None = None
    utilisation: int | None = None
    """Its own share, in percent."""


class Gpu(Record):
    uuid: str
    """What selects the card in CUDA_VISIBLE_DEVICES: its index, where the driver withholds the UUID."""
    index: int
    name: str | None = None
    utilisation: int | None = None
    """Percent."""
    memory_used: int | None = None
    """Bytes, like `memory_total`."""
    memory_total: int | None = None
    temperature: int | None = None
    """Degrees Celsius."""
    power_watts: float | None = None
    joules: float | None = None
    """Since the driver was loaded."""
    processes: list[GpuProcess] | None = None
    """Empty where nobody computes on the card, and None where that is unknown."""

    # The rest is the engine's own knowledge.
    runs: list[str] = []
    """The live runs that may use it."""
    given_back_by: list[str] = []
    obstacle: str | None = None
    """Why those runs may not take it just now, apart from their own experiments."""


class Machine(Record):
    gpus: list[Gpu] = []
    gpu_problem: str | None = None
    """Why there are no cards in `gpus`."""
    cpu_percent: float
    """Of all cores together, so at most 100."""
    cpu_count: int
    memory_used: int
    """Bytes, like `memory_total`."""
    memory_total: int
