"""The entry point. Until the arguments are parsed, only the standard library is loaded."""

import gc
import io
import json
import os
import sys
from collections.abc import Sequence

from autosci.tui.cli.flags.command import handler_of
from autosci.tui.cli.parser import build_parser
from autosci.tui.cli.study_ids import as_research, plainly_research

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    if "_ARGCOMPLETE" in os.environ:
        from autosci.tui.cli.completion import complete

        complete(build_parser())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for a terminal that is not UTF-8
    argv = sys.argv[1:] if argv is None else argv
    argv = plainly_research(argv) or argv
    arguments = build_parser(argv).parse_args(argv)
    if arguments.subcommand == "completion":  # every new shell runs it
        return handler_of(arguments.declaration)(arguments) or 0

    gc.disable()  # imports make many objects and no garbage
    from autosci.engine.api import AutosciError, Client
    from autosci.engine.api.text import printable
    from autosci.tui.cli.invocation import Invocation, tell_of_other_hosts, warn

    handler = handler_of(arguments.declaration)
    gc.freeze()  # which also spares the exit a walk through all of them
    gc.enable()
    client = Client(notify=lambda notice: warn(notice.text))
    try:
        status = handler(Invocation(client, arguments))
        sys.stdout.flush()
    except AutosciError as error:
        if meant := as_research(argv, arguments.subcommand) if "It belongs to `research`" in str(error) else None:
            return main(meant)
        if arguments.json:
            print(json.dumps({"error": str(error)}))
        print(f"autosci-tui: {printable(str(error))}", file=sys.stderr)
        if str(error).startswith("There is no run"):
            tell_of_other_hosts(client)
        return error.exit_status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status or 0
