"""The words by which names in a log are understood. All are in lower case."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TRAINING = _words("train training trn tr")
VALIDATION = _words("val valid validation validating dev eval evaluation evaluating cv oof")
TEST = _words("test testing holdout heldout")
SPLITS = TRAINING | VALIDATION | TEST

LOSSES = _words(
    "loss logloss mlogloss nll ce xent mse rmse mae bpb bpc ppl perplexity error err cost objective residual"
)
QUALITIES = LOSSES | _words("acc accuracy auc auroc f1 precision recall score bleu map iou miou dice top1")
REWARDS = _words("reward rewards rew return returns")

COUNTERS = _words("epoch epochs step steps iter iters iteration iterations batch episode round update")
NUMBERED = _words("cuda rank pid line dataloader localhost")
"""The number after one of these is a label."""
AVERAGES = _words("avg average mean running total smooth smoothed overall")
RECORDS = _words("best min max minimum maximum lowest highest top worst peak")
"""These name the extreme of a metric, which starts at infinity."""
REFERENCES = _words(
    "target goal threshold expected baseline previous prev old initial init starting reference delta std "
    "config cfg args hparams hyperparameters settings nan inf"
)
"""These name a number that the run did not reach."""
QUALIFIERS = SPLITS | AVERAGES | RECORDS | REFERENCES | _words("ema swa teacher student aux median")
"""The words that change the meaning even of an identifier, as in `best val_loss`."""

CONTAINERS = _words("set data dataset split results result metrics metric summary stats scores logs the")
PREPOSITIONS = _words("on at after of for in over")
LINKS = _words("is was of")
FILLERS = _words("value")
UNITS = _words(
    "s ms us µs μs ns sec secs second seconds min mins minutes h hours it/s s/it ms/step s/step us/step "
    "b kb mb gb kib mib gib x db percent pct % tok/s tokens/s samples/s img/s gb/s flops gflops tflops"
)
PROSE = (
    PREPOSITIONS
    | LINKS
    | _words(
        "a an the and or but with to from by than not no are were has have had got gets gives "
        "this that its our my so as if when then now using "
        "final last latest current new done finished complete completed achieved reached obtained "
        "result results metric metrics info debug warning warn notice am pm utc root main trainer"
    )
)
"""A name starts after the last of these."""
