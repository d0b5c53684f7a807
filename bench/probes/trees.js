// Binary trees: one that lives to the end, and many that die young.
const tree = (depth) => (depth ? [tree(depth - 1), tree(depth - 1)] : []);

const trees = [tree(18)];
for (let round = 0; round < 20000; round++) trees[1] = tree(11);
