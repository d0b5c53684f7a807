/** Binary trees: one that lives to the end, and many that die young. */
public record Trees(Trees left, Trees right) {
  static final Trees[] TREES = new Trees[2];

  static Trees tree(int depth) {
    return depth == 0 ? new Trees(null, null) : new Trees(tree(depth - 1), tree(depth - 1));
  }

  public static void main(String[] arguments) {
    TREES[0] = tree(18);
    for (int round = 0; round < 70_000; round++) {
      TREES[1] = tree(11);
    }
  }
}
