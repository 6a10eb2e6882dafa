package dev.zdoctor.pickle;

import dev.zdoctor.finding.Cause;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The stack, marks and memo of the pickle machine, with their limits. */
final class Machine {
  private static final int MEMO_GAP = 1024;

  private final Path file;
  private final ByteBuffer bytes;
  private final List<Object> stack = new ArrayList<>();
  private final List<Object> memo = new ArrayList<>();
  private final int[] marks = new int[Limits.PICKLE_NESTING];
  private int markCount;
  private int pushes;

  Machine(Path file, ByteBuffer bytes) {
    this.file = file;
    this.bytes = bytes;
  }

  void push(Object value) {
    if (++pushes > Limits.PICKLE_OBJECTS) {
      throw Fault.limit(file, "objects in a pickle", Limits.PICKLE_OBJECTS);
    }
    if (stack.size() == Limits.PICKLE_STACK) {
      throw Fault.limit(file, "values on a pickle's stack", Limits.PICKLE_STACK);
    }
    stack.add(value);
  }

  Object peek() {
    require(1);
    return stack.get(stack.size() - 1);
  }

  Object pop() {
    require(1);
    return stack.remove(stack.size() - 1);
  }

  List<Object> pop(int count) {
    require(count);
    Object[] values = new Object[count];
    for (int index = count - 1; index >= 0; index--) {
      values[index] = stack.remove(stack.size() - 1);
    }
    // Most tuples have one or two items, which this holds without an array.
    return List.of(values);
  }

  void mark() {
    if (markCount == marks.length) {
      throw Fault.limit(file, "levels of nesting in a pickle", Limits.PICKLE_NESTING);
    }
    marks[markCount++] = stack.size();
  }

  List<Object> popToMark() {
    if (markCount == 0) {
      throw malformed("a mark is missing");
    }
    return pop(stack.size() - marks[--markCount]);
  }

  void remember() {
    remember(memo.size());
  }

  void remember(long index) {
    if (index >= Limits.PICKLE_MEMO) {
      throw Fault.limit(file, "entries in a pickle's memo", Limits.PICKLE_MEMO);
    }
    if (index > pushes + MEMO_GAP) {
      throw malformed("the memo skips to " + index);
    }
    while (memo.size() <= index) {
      memo.add(Node.Constant.ABSENT);
    }
    memo.set((int) index, peek());
  }

  void recall(long index) {
    if (index >= memo.size() || memo.get((int) index) == Node.Constant.ABSENT) {
      throw malformed("memo entry " + index + " was never set");
    }
    push(memo.get((int) index));
  }

  Fault malformed(String problem) {
    return Fault.corrupt(
            file, "has a malformed pickle: at byte " + bytes.position() + ", " + problem)
        .because(Cause.Known.MALFORMED);
  }

  private void require(int count) {
    if (stack.size() - (markCount == 0 ? 0 : marks[markCount - 1]) < count) {
      throw malformed("the stack is empty");
    }
  }
}
