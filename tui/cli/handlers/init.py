"""`init`: from a repository to its `autosci.toml`, by questions or by flags."""

import shlex
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from autosci.engine.api import LONGEST_SMOKE, SMOKE_LIMIT, Onboarding, SmokeWatch, UsageError
from autosci.engine.api.commands.onboarding import SeenMetric, Smoke
from autosci.engine.api.text import duration, one_line, printable
from autosci.tui.cli import plain
from autosci.tui.cli.invocation import Invocation, warn

_BETWEEN_LOGGED_LINES = 5.0
_SHOWN_SUGGESTIONS = 5
_SMOKE_BEGINS = "A smoke run in a sandboxed copy, until it has shown its metrics or until Ctrl-C."


def set_up(call: Invocation) -> None:
    given = call.arguments
    setup = Onboarding(call.client, given.path, given.settings)
    setup.check_may_write(given.force)
    if setup.survey.format:
        call.say("\n".join(setup.survey.recognised))
    elif sys.stdin.isatty() and sys.stderr.isatty() and not given.yes:
        try:
            _by_questions(call, setup)
        except KeyboardInterrupt:
            print("\nNothing was written.", file=sys.stderr)
            raise
    else:
        _by_flags(call, setup)
    written = setup.write(given.force)
    call.say(_findings(setup))
    for warning in written.warnings:
        warn(warning)
    command = written.next_command
    with suppress(OSError):  # the working folder has been removed
        command = command.replace(f" {shlex.quote(str(Path.cwd()))}", "") if Path().samefile(setup.path) else command
    ending = f"\nWrote {written.file}. Next:\n  {command}"
    if given.json:
        call.say(ending)
    call.answer(written, ending)


def _by_flags(call: Invocation, setup: Onboarding) -> None:
    given, survey = call.arguments, setup.survey
    if survey.run is None:
        raise UsageError(
            f'No training script was found in {survey.project}. Give the command: --run "python train.py".'
        )
    if "run" not in setup.settings:
        call.say(_commands(setup))
        if not given.yes:
            raise UsageError(f"There is no terminal to ask on. Add --yes to take `{survey.run}`, or give --run CMD.")
    call.say(_plan(setup))
    if not given.no_smoke:
        with setup.start_smoke(given.smoke_limit or SMOKE_LIMIT) as watch:
            call.say(_SMOKE_BEGINS)
            _follow(call, watch, None)
        if watch.latest.state != "failed":
            call.say("\n".join(filter(None, [watch.latest.message, _metrics(setup.choices)])))
    was_named = setup.metric is not None
    setup.take_best_guess()
    if not was_named and not given.yes:
        raise UsageError(f"There is no terminal to ask on. Add --yes to take {setup.metric}, or give --metric NAME.")


def _by_questions(call: Invocation, setup: Onboarding) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401 - gives `input` its editing keys

    if "run" not in setup.settings:
        _ask_command(call, setup)
    if "edit" not in setup.settings:
        _ask_files(call, setup)
    if setup.survey.gpus and "gpus" not in setup.settings:
        call.say(f"Each experiment gets {setup.survey.gpus} of the GPUs, as the command says.")
    while not call.arguments.no_smoke and (problem := _smoke(call, setup)):
        call.say(problem)
        answer = _ask("Correct the command, or type `skip` to go on without a smoke run", setup.survey.run)
        if answer == "skip":
            setup.smoke = None
            break
        _answer(setup, run=answer)
    _ask_metric(call, setup)
    if "goal" not in setup.settings:
        verb = "Lower" if setup.settings["direction"] == "minimize" else "Raise"
        setup.settings["goal"] = _ask("The goal, in words", f"{verb} {setup.metric}")


def _ask_command(call: Invocation, setup: Onboarding) -> None:
    commands = [candidate.command for candidate in setup.survey.commands]
    call.say(_commands(setup) if commands else "No training script was found.")
    question = "Which command? A number, or your own" if commands else "Which command runs one experiment"
    while not _answer(setup, run=_pick(question, commands)):
        pass


def _ask_files(call: Invocation, setup: Onboarding) -> None:
    if setup.survey.edit:
        call.say(f"\nA search may change {setup.survey.edit_reason}.")
    # What is left as proposed follows a corrected command.
    while (answer := _ask("Which files?", setup.edit_text)) != setup.edit_text:
        try:
            setup.answer(edit=setup.globs_in(answer))
            return
        except UsageError as error:
            warn(str(error))


def _smoke(call: Invocation, setup: Onboarding) -> str | None:
    """What went wrong, if anything did."""
    limit = call.arguments.smoke_limit
    try:
        with setup.start_smoke(limit or LONGEST_SMOKE) as watch, suppress(KeyboardInterrupt):
            call.say(f"\n{_SMOKE_BEGINS}")
            while not _follow(call, watch, None if limit else SMOKE_LIMIT):
                what = watch.latest.message if watch.latest.state == "waiting" else "it goes on meanwhile"
                call.say(f"{setup.metric or 'A validation metric'} has not appeared yet ({what}).")
                if _one_of("Wait longer, or skip the rest and name the metric?", ["wait", "skip"], "wait") == "skip":
                    break
    except UsageError as error:
        if not str(error).startswith("edit:"):
            return str(error)
        warn(str(error))
        _ask_files(call, setup)
        return _smoke(call, setup)
    smoke = watch.stop()
    if smoke.state == "failed":
        return f"{smoke.log}\n\n{smoke.message}".strip()
    call.say(smoke.message)
    return None


def _follow(call: Invocation, watch: SmokeWatch, patience: float | None) -> bool:
    """One line that is redrawn on a terminal, and a line now and then elsewhere."""
    is_live, logged = sys.stderr.isatty(), [time.monotonic()]

    def tell(smoke: Smoke) -> None:
        line = f"  {duration(int(smoke.seconds))}  {smoke.message}"
        if is_live:
            line = "  " + one_line(line, max(20, shutil.get_terminal_size().columns - 4))
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - logged[0] > _BETWEEN_LOGGED_LINES:
            logged[0] = time.monotonic()
            print(printable(line), file=sys.stderr, flush=True)

    try:
        return watch.wait(patience, tell)
    finally:
        if is_live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _ask_metric(call: Invocation, setup: Onboarding) -> None:
    smoke, name = setup.smoke, setup.metric
    if name is None or (smoke and smoke.state == "finished" and not smoke.has_metric):
        call.say(f'\n"{name}" was not among its metrics.' if name else "")
        call.say(_metrics(setup.choices) or "No metric was seen.")
        names = [metric.name for metric in setup.choices]
        name = _pick("Which metric? A number, or its name" if names else "What is the metric's name?", names)
    guess = setup.choose(name).direction
    if "direction" not in setup.settings:
        setup.answer(direction=_one_of(f"Which way is better for {one_line(name)}?", ["minimize", "maximize"], guess))


def _answer(setup: Onboarding, **settings: object) -> bool:
    try:
        setup.answer(**settings)
    except UsageError as error:
        warn(str(error))
        return False
    return True


def _ask(question: str, default: str | None = None) -> str:
    prompt = printable(f"{question} [{default}]: " if default else f"{question}{'' if question[-1] == '?' else ':'} ")
    while True:
        if not sys.stdout.isatty():  # it is for the document alone
            print(prompt, end="", file=sys.stderr, flush=True)
        try:
            answer = input(prompt if sys.stdout.isatty() else "").strip() or default
        except EOFError:
            raise UsageError("The input ended, so nothing was written. Add --yes to take the proposals.") from None
        if answer:
            return answer


def _pick(question: str, options: Sequence[str]) -> str:
    numbered = {str(number): option for number, option in enumerate(options, start=1)}
    while (answer := _ask(question, "1" if options else None)).isdigit() and answer not in numbered:
        warn(f"there is no number {answer}.")
    return numbered.get(answer, answer)


def _one_of(question: str, options: Sequence[str], default: str | None) -> str:
    """The start of a word is enough."""
    while True:
        answer = _ask(f"{question} {' / '.join(options)}", default).lower().replace("ise", "ize")
        if len(meant := [option for option in options if option.startswith(answer)]) == 1:
            return meant[0]


def _commands(setup: Onboarding) -> str:
    lines = ["Commands that may train the model:"]
    for number, candidate in enumerate(setup.survey.commands, start=1):
        lines += [f"  {number}  {candidate.command}", f"       {candidate.reason}"]
    return "\n".join(lines)


def _plan(setup: Onboarding) -> str:
    survey = setup.survey
    rows = [["run", survey.run or ""], ["edit", " ".join(survey.edit)]]
    rows[1][1] += f"  ({survey.edit_reason})" if survey.edit_reason else ""
    return "Using:\n" + plain.table(rows + ([] if survey.gpus is None else [["gpus", str(survey.gpus)]]), "  ")


def _metrics(metrics: Sequence[SeenMetric]) -> str:
    if not metrics:
        return ""
    rows = [
        [str(number), one.name, one.direction or "", "not seen yet" if one.value is None else f"{one.value:.5g}"]
        for number, one in enumerate(metrics, start=1)
    ]
    used = sum(max(len(row[column]) for row in rows) + 2 for column in range(4)) + 3
    room = max(30, shutil.get_terminal_size((120, 24)).columns - used)
    rows = [[*row, one_line(metric.line, room)] for row, metric in zip(rows, metrics, strict=True)]
    return "Metrics, best guess first:\n" + plain.table(rows, "  ")


def _findings(setup: Onboarding) -> str:
    survey, lines = setup.survey, [""]
    if survey.knobs:
        places = [f"{knob.file}:{knob.line}" if knob.line else knob.file for knob in survey.knobs]
        rows = [[k.name, str(k.value), f"{k.space}  ({at})"] for k, at in zip(survey.knobs, places, strict=True)]
        lines += ["Knobs for the tuner:", plain.table(rows, "  ")]
        lines += [f"So the command is written as: {survey.lifted['run']}"] if survey.lifted else []
    else:
        lines.append("No knob was found. Declare some under [knobs], or let a model change the code.")
    if others := survey.suggestions[:_SHOWN_SUGGESTIONS]:
        rows = [[other.name, one_line(str(other.value), 20), other.reason] for other in others]
        lines += ["Left alone, unless you declare them under [knobs]:", plain.table(rows, "  ")]
    if survey.seeds:
        lines.append(plain.seeds(survey.seeds))
    else:
        lines.append("No seed was found. To have it varied, put {seed} in the command, or read $AUTOSCI_SEED.")
    return "\n".join(lines)
