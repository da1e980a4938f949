import tomllib

import pytest

from autosci.themes import BUNDLED, ThemeError, load_theme, theme_files

NAMES = list(theme_files(BUNDLED))
INKS = ("text", "dim", "accent", "good", "bad", "warning", "info")


def contrast(first, second):
    """As the web's accessibility guidelines define it."""

    def luminance(color):
        channels = [value / 255 for value in bytes.fromhex(color[1:])]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted([luminance(first), luminance(second)])
    return (lighter + 0.05) / (darker + 0.05)


def test_each_bundled_theme_names_every_colour():
    assert {"dark", "light", "high-contrast", "colour-blind", "terminal"} <= set(NAMES)
    assert len({frozenset(tomllib.loads(file.read_text())["colors"]) for file in BUNDLED.glob("*.toml")}) == 1


@pytest.mark.parametrize("name", [name for name in NAMES if name != "terminal"])
def test_all_text_can_be_read_on_every_background(name):
    colors = load_theme(name, BUNDLED).colors
    on_plain, on_others = (7, 4.5) if name == "high-contrast" else (4.5, 3)
    for ink in INKS:
        assert contrast(colors[ink], colors["background"]) >= on_plain, ink
        for paper in ("selection", "added", "removed"):
            assert contrast(colors[ink], colors[paper]) >= on_others, (ink, paper)


def test_a_users_theme_takes_what_it_leaves_out_from_a_bundled_one(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "light"\n[colors]\naccent = "#112233"\n', encoding="utf-8-sig")
    (tmp_path / "dark.toml").write_text('[colors]\ngood = "green"\n')
    mine, light = load_theme("mine", tmp_path), load_theme("light", tmp_path)
    assert (mine.dark, mine.colors) == (False, {**light.colors, "accent": "#112233"})
    assert load_theme("dark", tmp_path).colors == {**load_theme("dark", BUNDLED).colors, "good": "green"}


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"", r"needs a \[colors\] table"),
        (b'[colors]\naccent = "#12', "Cannot read"),
        (b"\xff\xfe", "Cannot read"),
        (b'[colors]\nacent = "#123456"', "Did you mean accent"),
        (b"[colors]\naccent = 5", "accent must be like"),
        (b'[colors]\naccent = "red; color: blue"', "accent must be like"),
        (b'accent = "#123456"', r"Colours go under \[colors\]"),
        (b'extends = ["dark"]\n[colors]', "must name a bundled theme"),
        (b'dark = "yes"\n[colors]', "true or false"),
    ],
)
def test_a_wrong_theme_says_what_to_do(tmp_path, content, advice):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(ThemeError, match=advice):
        load_theme("mine", tmp_path)
