"""The five edits of the paper."""

TARGETS = {
    "heavy-makeup": ("Heavy_Makeup", True),
    "lipstick": ("Wearing_Lipstick", True),
    "big-nose": ("Big_Nose", True),
    "older": ("Young", False),
    "feminine": ("Male", False),
}
"""For each edit, its CelebA attribute, and whether it adds or removes it."""
