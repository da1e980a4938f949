"""Turns a theme into styles, for our own widgets and for Textual's."""

from rich.style import Style
from textual.theme import Theme as TextualTheme

from autosci.themes import Theme

_BACKGROUNDS = ("selection", "added", "removed")
_ATTRIBUTES = ("bold", "underline", "reverse", "strike")


class Palette:
    """A role is one or more words: the theme's colours and text attributes, such as `good bold`."""

    def __init__(self, theme: Theme) -> None:
        self.theme = theme
        colors = theme.colors
        self.base = Style(color=colors["text"], bgcolor=colors["background"])
        self._words = {
            **{
                name: Style(bgcolor=color) if name in _BACKGROUNDS else Style(color=color)
                for name, color in colors.items()
            },
            **{name: Style.parse(name) for name in _ATTRIBUTES},
        }
        if colors["dim"] == "default":
            self._words["dim"] = Style(color="default", dim=True)
        if colors["selection"] == "default":
            self._words["selection"] = Style(color="default", dim=False, reverse=True)
        self._styles: dict[str, Style] = {}

    def style(self, role: str) -> Style:
        if role not in self._styles:
            self._styles[role] = Style.chain(self.base, *(self._words[word] for word in role.split()))
        return self._styles[role]

    def for_textual(self, name: str) -> TextualTheme:
        css = {role: color if color.startswith("#") else f"ansi_{color}" for role, color in self.theme.colors.items()}
        native = self.theme.is_native
        variables = {
            "border": css["accent"],
            "border-blurred": css["border"],
            "text-muted": css["dim"],
            "block-cursor-background": css["accent"] if native else css["selection"],
            "block-cursor-foreground": "ansi_black" if native else css["text"],
            "block-cursor-text-style": "bold underline" if native else "none",
        }
        if native:
            variables |= {
                "ansi-background": "ansi_black",
                "ansi-foreground": "ansi_white",
                "input-cursor-text-style": "reverse",
            }
        return TextualTheme(
            name=name,
            primary=css["accent"],
            secondary=css["info"],
            accent=css["accent"],
            warning=css["warning"],
            error=css["bad"],
            success=css["good"],
            foreground=css["text"],
            background=css["background"],
            surface=css["background"],
            panel=css["selection"],
            dark=self.theme.dark,
            ansi=native,
            variables=variables,
        )
