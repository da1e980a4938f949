import pytest

from autosci.engine.secrets import Secrets, without_secrets


@pytest.mark.parametrize(
    "name", ["OPENAI_API_KEY", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "GITHUB_PAT", "wandb_apikey"]
)
def test_a_key_is_withheld_unless_it_is_named_and_is_redacted_either_way(name):
    environment = {name: "0123456789"}
    assert without_secrets(environment) == {}
    assert without_secrets(environment, keep=[name]) == environment
    assert Secrets(environment).redact("a 0123456789 b") == f"a <{name}> b"


def test_ordinary_variables_pass():
    environment = dict.fromkeys(["PATH", "TOKENIZERS_PARALLELISM", "MAX_TOKENS", "KEYBOARD", "AUTHOR"], "0123456789")
    assert without_secrets(environment) == environment


def test_values_that_logs_and_code_may_well_contain_are_not_redacted(tmp_path):
    values = {"A_API_KEY": "none", "SORT_KEY": "val_loss", "EOS_TOKEN": "<|endoftext|>", "SECRETS_DIR": str(tmp_path)}
    assert Secrets(values).names_by_value == {}
