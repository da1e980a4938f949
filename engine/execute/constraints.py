"""The user's bounds on other metrics, and on an execution's time."""

from autosci.store.records import BASELINE, Check, Constraint, Execution, Settings

SECONDS = "seconds"


def check_constraints(settings: Settings, execution: Execution) -> list[Check]:
    return [_check(name, bounds, execution) for name, bounds in settings.constraints.items()]


def _check(name: str, bounds: Constraint, execution: Execution) -> Check:
    # Time is measured from outside, whatever the script says.
    values = {**{key.lower(): value for key, value in execution.metrics.items()}, SECONDS: execution.seconds}
    check = Check(name=f"constraint on {name}", result="failed")
    if (value := values.get(name.lower())) is None:
        return check.but(detail=f"it reported no {name}, which has a constraint. It reported: {', '.join(values)}")
    if bounds.max is not None and value > bounds.max:
        check = check.but(detail=f"{name} is {value:.4g}, over its limit of {bounds.max:g}")
    elif bounds.min is not None and value < bounds.min:
        check = check.but(detail=f"{name} is {value:.4g}, under its limit of {bounds.min:g}")
    else:
        return check.but(result="passed", detail=f"{name} is {value:.4g}")
    # The point of a run may be to get within the bounds.
    return check.but(result="noted") if execution.node == BASELINE else check
