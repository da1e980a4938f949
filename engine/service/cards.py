"""The command that gives a card back, or adds one."""

from autosci.engine.api import Receipt, commands
from autosci.engine.service.engine import Engine


async def change_cards(engine: Engine, command: commands.ChangeCards) -> Receipt:
    raise NotImplementedError
