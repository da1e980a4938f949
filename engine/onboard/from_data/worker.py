"""Reads the data in a process of its own, in a scratch folder. A request comes on standard input."""

import json
import sys
from pathlib import Path

from autosci.engine.api.commands.from_data import Task
from autosci.engine.errors import UsageError
from autosci.engine.onboard.from_data.looking import look
from autosci.engine.onboard.from_data.splitting import BadTask, split
from autosci.engine.onboard.from_data.tables import connect


def main() -> None:
    request = json.load(sys.stdin)
    folder = Path(request["folder"])
    try:
        with connect() as database:
            if "task" in request:
                done = split(database, folder, Task(**request["task"]), request["seed"], Path(request["out"]))
                print(json.dumps({"split": done.model_dump()}))
            else:
                print(look(database, folder, request["shows_rows"]).model_dump_json())
    except BadTask as problem:
        print(json.dumps({"problem": str(problem)}))
    except (UsageError, OSError) as error:
        print(json.dumps({"error": str(error)}))
    print("{}")


if __name__ == "__main__":
    main()
