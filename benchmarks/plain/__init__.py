"""Both networks written plainly with torch-geometric: the tests' references and the speed benchmark's peers.

Each copies a network's weights and computes with them in its own way, so gradients can be compared by name.
"""
