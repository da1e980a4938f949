"""The child process that embeds texts, through litellm or with a local model. It exits when its input closes.

Each line in is a JSON list of texts. Each line out is `{"vectors": BASE64}`, a unit vector of float32 for each text, or
`{"error": TEXT}`.
"""

import base64
import json
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

LOCAL = "local/"
_SECONDS = 60
_THREADS, _BATCH = 2, 8
Embed = Callable[[list[str]], Any]


def main() -> None:
    model, api_base, cache = sys.argv[1:]
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # libraries print
    embed: Embed | None = None
    for line in sys.stdin:
        try:
            embed = embed or (_local(model.removeprefix(LOCAL), cache) if is_local(model) else _remote(model, api_base))
            answer = {"vectors": _packed(embed, json.loads(line))}
        except Exception as error:
            answer = {"error": str(error).partition("\nTraceback")[0][:2000] or repr(error)}
        print(json.dumps(answer), file=answers, flush=True)


def is_local(model: str) -> bool:
    return model.startswith(LOCAL)


def _packed(embed: Embed, texts: list[str]) -> str:
    vectors = np.array(list(embed(texts)), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
        raise ValueError("the reply does not hold one vector of numbers for each text")
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return base64.b64encode(vectors.tobytes()).decode()


def _remote(model: str, api_base: str) -> Embed:
    import litellm

    litellm.suppress_debug_info = True
    # Client libraries insist on a key even for a server that wants none.
    key = "none" if api_base and model.startswith("openai/") and not os.environ.get("OPENAI_API_KEY") else None

    def embed(texts: list[str]) -> Any:
        reply = litellm.embedding(model, texts, api_base=api_base or None, api_key=key, timeout=_SECONDS, max_retries=2)
        return [item["embedding"] for item in sorted(reply.data, key=lambda item: item["index"])]

    return embed


def _local(name: str, cache: str) -> Embed:
    """`name` is one that fastembed lists, or a repository or folder with `onnx/model.onnx`, which is mean-pooled."""
    try:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError:
        raise ValueError("a local model needs fastembed: pip install 'autosci-tui[embeddings]'") from None

    folder = Path(name).expanduser()
    options: dict[str, Any] = {"specific_model_path": str(folder)} if folder.is_absolute() else {}
    if name.lower() not in {known["model"].lower() for known in TextEmbedding.list_supported_models()}:
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=0)
    try:  # which spares a request to the hub, and works offline
        loaded = TextEmbedding(name, cache, threads=1, local_files_only=True, **options)
    except Exception:
        if options:
            raise
        loaded = TextEmbedding(name, cache, threads=1)
    # ONNX Runtime's own threads spin after each query, and would take a core from the search that follows it.
    pool = ThreadPoolExecutor(_THREADS)

    def embed(texts: list[str]) -> Any:
        batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        return chain.from_iterable(pool.map(lambda batch: list(loaded.embed(batch)), batches))

    return embed


if __name__ == "__main__":
    main()
