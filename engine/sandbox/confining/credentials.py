"""Where a user's keys, logins and control sockets are kept."""

import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path

from autosci.engine.sandbox.confining.observations import entries

_IN_HOME = """
    .ssh .gnupg .aws .azure .oci .gsutil .kube .docker .config .pki .password-store .globus .terraform.d .pulumi
    .huggingface .kaggle .modal .databricks .lightning .wandb .comet .neptune .subversion .pip .continuum .m2
    .claude .codex .gemini .cursor .cursor-server .aider .continue .copilot .qwen .cline .codeium .amp .factory
    .mozilla .thunderbird .var .vnc .vscode-server .emacs.d .ipython .jupyter .zsh .zsh_sessions .bash_sessions
    .bashrc.d .cargo/credentials .cargo/credentials.toml .gradle/gradle.properties .git-credential-cache snap
    .local/state .singularity/remote.yaml .apptainer/remote.yaml .conda/tokens .mamba/auth .rattler
""".split()  # noqa: SIM905
_IN_DATA_HOME = "keyrings kwalletd python_keyring fish atuin jupyter/runtime opencode uv/credentials autosci-tui"
_IN_CACHE_HOME = "huggingface/token huggingface/stored_tokens git/credential mozilla google-chrome chromium"
_NAMED_BY = """
    XDG_CONFIG_HOME XDG_STATE_HOME XDG_RUNTIME_DIR SSH_AUTH_SOCK GNUPGHOME NETRC KUBECONFIG DOCKER_CONFIG HISTFILE
    AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG AZURE_CONFIG_DIR
    GH_CONFIG_DIR HF_TOKEN_PATH WANDB_CONFIG_DIR KAGGLE_CONFIG_DIR CLAUDE_CONFIG_DIR CODEX_HOME XAUTHORITY
""".split()  # noqa: SIM905
_IN_TMP = ("ssh-*", "tmux-*", "krb5cc*", "x509up_*", ".X11-unix", ".ICE-unix", "gpg-*", "vscode-*", "dbus-*")
_HARMLESS_FILES = {".python-version", ".tool-versions", ".theanorc"}
_HARMLESS_CONFIGURATION = ("matplotlib", "fontconfig", "Ultralytics", "mise")
# What drivers, the name service and some distributions' programs need from /run.
_NEEDED_IN_RUN = ("nvidia*", "opengl-driver*", "current-system", "media", "udev", "nscd")


def home_of(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or os.path.expanduser("~"))  # noqa: PTH111  # never raises


def folder_from(environment: Mapping[str, str], variable: str, default: Path) -> Path:
    value = environment.get(variable, "")
    if value.startswith("~/"):
        return home_of(environment) / value[2:]
    return Path(value) if value.startswith("/") else default


def credentials(environment: Mapping[str, str]) -> Iterator[Path]:
    """They need not exist. Every file in the home whose name starts with a dot counts, since most are rc files."""
    home = home_of(environment)
    yield from (home / name for name in _IN_HOME)
    for entry in entries(home):
        if entry.name.startswith(".") and entry.name not in _HARMLESS_FILES and not os.path.isdir(entry):  # noqa: PTH112
            yield Path(entry)
    for variable, default, names in [
        ("XDG_DATA_HOME", home / ".local/share", _IN_DATA_HOME),
        ("XDG_CACHE_HOME", home / ".cache", _IN_CACHE_HOME),
        ("HF_HOME", home / ".cache/huggingface", "token stored_tokens"),
    ]:
        for folder in {default, folder_from(environment, variable, default)}:
            yield from (folder / name for name in names.split())
    named = [Path(value) for name in _NAMED_BY for value in environment.get(name, "").split(os.pathsep)]
    named.append(Path(environment.get("TMUX", "").partition(",")[0]))
    # HISTFILE=/dev/null and XDG_RUNTIME_DIR=/tmp are common, and name no secret.
    shared = {Path("/tmp"), Path("/var/tmp"), Path("/dev/shm"), Path(os.devnull), home, *home.parents}
    yield from (path for path in named if path.is_absolute() and path not in shared)
    yield from (Path(entry) for entry in entries(Path("/tmp")) if _matches(entry.name, _IN_TMP))
    yield Path("/run")


def exceptions(environment: Mapping[str, str], network: bool, installs_packages: bool) -> Iterator[Path]:
    """What stays readable within `credentials`."""
    home = home_of(environment)
    configuration = folder_from(environment, "XDG_CONFIG_HOME", home / ".config")
    yield from (configuration / name for name in _HARMLESS_CONFIGURATION)
    yield from (Path(entry) for entry in entries(Path("/run")) if _matches(entry.name, _NEEDED_IN_RUN))
    yield from (Path("/run/systemd/userdb"), Path("/var/lib/sss/pipes"))
    if network:
        yield from (Path("/etc/resolv.conf"), Path("/run/systemd/resolve"))
    if installs_packages:
        yield from (configuration / "pip", configuration / "uv", home / ".pip", home / ".condarc")


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)
