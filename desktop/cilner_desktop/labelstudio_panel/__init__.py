"""Label Studio in the window. It runs `cilner labelstudio`, and imports none of that code."""

from cilner_desktop.labelstudio_panel.panel import LabelStudioPanel

__all__ = ["LabelStudioPanel"]
