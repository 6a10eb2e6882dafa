package dev.zdoctor.command.explain;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;

/**
 * Finds many ASCII keywords at one table look-up a character, in any letter case (Aho-Corasick), so
 * that a new signature does not slow the reading of a log.
 */
final class Keywords {
  static final int START = 0;
  private static final int ALPHABET = 128;

  private final int[] transitions;
  private final int[][] endings;

  Keywords(List<String> keywords) {
    int most = 1 + keywords.stream().mapToInt(String::length).sum();
    transitions = new int[most * ALPHABET];
    List<List<Integer>> ending = new ArrayList<>(List.of(new ArrayList<>()));
    for (int index = 0; index < keywords.size(); index++) {
      int state = START;
      for (int at = 0; at < keywords.get(index).length(); at++) {
        char character = keywords.get(index).charAt(at);
        if (next(state, character) == START) {
          transitions[slot(state, character)] = ending.size();
          ending.add(new ArrayList<>());
        }
        state = next(state, character);
      }
      ending.get(state).add(index);
    }
    linkSuffixes(ending);
    endings =
        ending.stream()
            .map(found -> found.stream().mapToInt(Integer::intValue).toArray())
            .toArray(int[][]::new);
  }

  /** Where a keyword breaks off, carries on from its longest suffix that starts another. */
  private void linkSuffixes(List<List<Integer>> ending) {
    int[] suffixes = new int[ending.size()];
    Queue<Integer> waiting = new ArrayDeque<>(List.of(START));
    while (!waiting.isEmpty()) {
      int state = waiting.remove();
      for (int character = 0; character < ALPHABET; character++) {
        int fallback = state == START ? START : transitions[suffixes[state] * ALPHABET + character];
        int child = transitions[state * ALPHABET + character];
        if (child == START) {
          transitions[state * ALPHABET + character] = fallback;
        } else {
          suffixes[child] = fallback;
          ending.get(child).addAll(ending.get(fallback));
          waiting.add(child);
        }
      }
    }
  }

  int next(int state, char character) {
    return transitions[slot(state, character)];
  }

  /** The indexes of the keywords whose last character led to this state. */
  int[] endingAt(int state) {
    return endings[state];
  }

  private static int slot(int state, char character) {
    return state * ALPHABET + Character.toLowerCase(character);
  }
}
