"""What a node goes through before it runs at full length: the smoke command, and then the proxy."""

from autosci.engine.api.wording.shortcuts import proxy_in_words
from autosci.engine.cycle.context import Context
from autosci.engine.cycle.state.ledger import unawaited
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.stats import proxy
from autosci.store.records import BASELINE, Decision, Execution, Node, Purpose, Verdict

_SHORTEST_TIMEOUT = 60.0
_TIMEOUT_FACTORS = {"smoke": 10, "proxy": 3}  # without a card, a sound change can be much slower


def next_purpose(tree: Tree, node: Node) -> Purpose:
    """For a node that has no result yet."""
    settings, record = tree.run.settings, tree.run.proxy
    tried = {e.purpose for e in tree.executions(node.id) if e.conclusive or e.purpose == "screen"}
    if settings.smoke and not tried:
        return "smoke"
    is_screened = settings.proxy and not (record and record.state == "abandoned") and not must_finish(tree, node)
    return "proxy" if is_screened and not tried & {"proxy", "screen"} else "screen"


def must_finish(tree: Tree, node: Node) -> bool:
    """An ablation is meant to be worse, and its result says by how much."""
    return node.operation == "ablate" or any(v.decision in ("audited", "revived") for v in tree.verdicts[node.id])


def timeout_for(context: Context, purpose: Purpose) -> float | None:
    """Of one command. A shorter command is held to the baseline's time for the same."""
    tried = context.tree.executions(BASELINE) if purpose in _TIMEOUT_FACTORS else []
    first = next((e for e in tried if e.purpose == purpose and e.outcome == "ok"), None)
    if first is None:
        return context.timeout
    own = max(_SHORTEST_TIMEOUT, _TIMEOUT_FACTORS[purpose] * first.longest_stage)
    return min(own, context.settings.timeout or own)


class ProxyGate:
    def __init__(self, context: Context) -> None:
        self._context, self._tree = context, context.tree
        self._state = record.state if (record := context.tree.run.proxy) else "learning"

    def decide(self) -> None:
        """On each candidate whose proxy has ended. It also says when the trust in the proxy changes."""
        tree, ledger = self._tree, self._context.ledger
        if not (record := tree.run.proxy):
            return
        if record.state != self._state:
            self._state = record.state
            unawaited(ledger.commit("proxy_assessed", proxy_in_words(record)))
        for number in sorted(tree.unsettled - {BASELINE}):
            result = next((e for e in tree.executions(number) if e.purpose == "proxy" and e.conclusive), None)
            is_decided = any(verdict.judge == "proxy" for verdict in tree.verdicts[number])
            if result and not is_decided and tree.nodes[number].status == "proposed":
                decision, reason = self._decision(result, is_trusted=record.state == "trusted")
                verdict = Verdict(node=number, judge="proxy", decision=decision, reason=reason)
                news = f"node {number} {'dropped' if decision == 'dropped' else 'runs in full'}: {reason}"
                unawaited(ledger.commit("node_screened", news, node=number, verdicts=[verdict]))

    def _decision(self, result: Execution, is_trusted: bool) -> tuple[Decision, str]:
        tree, settings, metric = self._tree, self._context.settings, self._context.settings.metric
        if result.metric is None:
            return "promoted", f"the proxy gave no score ({result.cause})"
        scored = f"{metric.name} {result.metric:.5g} on the proxy"
        if not is_trusted:
            return "promoted", f"{scored}, which drops nothing until it has shown that it predicts"
        parent, pairs = tree.nodes[result.node].parent or BASELINE, tree.shortcuts.pairs()
        if tree.shortcuts.proxies.get(parent) == metric.score(result.metric):
            return "promoted", f"{scored}, just as its parent: the proxy does not see this change"
        least = proxy.bar(list(pairs.values()), pairs.get(parent))
        if metric.score(result.metric) >= least:
            return "promoted", f"{scored}, which is promising"
        behind = f"{scored}, where a promising one would score {metric.score(least):.5g} or better"
        if proxy.is_audited(settings.seed, result.node, settings.proxy_audit):
            return "audited", f"{behind}. It was drawn to audit the proxy"
        return "dropped", behind
