"""From edits and sliders to pixels."""
