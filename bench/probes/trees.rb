# frozen_string_literal: true

# Binary trees: one that lives to the end, and many that die young.
def tree(depth) = depth.zero? ? [] : [tree(depth - 1), tree(depth - 1)]

trees = [tree(16)]
3000.times { trees[1] = tree(11) }
