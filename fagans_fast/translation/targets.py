"""The five edits of the paper."""

TARGETS = {
    "heavy-makeup": ("Heavy_Makeup", True),
    "lipstick": ("Wearing_Lipstick", True),
    "big-nose": ("Big_Nose", True),
    "older": ("Young", False),
    "feminine": ("Male", False),
}
"""The CelebA attribute that each is about, and whether it adds it."""
