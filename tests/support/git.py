"""Repositories for tests, apart from the developer's git settings."""

import os
import subprocess

UNCONFIGURED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments, stdin=b""):
    command = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@localhost", *arguments]
    done = subprocess.run(command, cwd=folder, env={**os.environ, **UNCONFIGURED}, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return os.fsdecode(done.stdout)


def commit_all(folder):
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Start")
