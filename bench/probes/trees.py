"""Binary trees: one that lives to the end, and many that die young."""


def tree(depth):
    return [tree(depth - 1), tree(depth - 1)] if depth else []


keeper = tree(16)
for _ in range(2000):
    tree(11)
