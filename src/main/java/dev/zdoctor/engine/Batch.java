package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * The bytes that one call of the engine works on. They go to a GPU in one upload.
 *
 * @param bytes direct, and little-endian in content
 * @param starts where each piece begins, by its number; a multiple of its element size
 */
public record Batch(ByteBuffer bytes, List<Integer> starts) {

  /** A batch of one piece. */
  public static Batch of(ByteBuffer bytes) {
    return new Batch(bytes, List.of(0));
  }

  public int start(Operand.Piece piece) {
    return starts.get(piece.number());
  }

  /** The elements in order, which are copied only if they lie in several pieces. */
  public ByteBuffer joined(Operand.Read read) {
    int width = read.dtype().bytes();
    if (read.pieces().size() == 1) {
      return bytes.slice(start(read.pieces().get(0)), read.count() * width).order(LITTLE_ENDIAN);
    }
    ByteBuffer joined = ByteBuffer.allocate(read.count() * width).order(LITTLE_ENDIAN);
    read.pieces().forEach(piece -> joined.put(bytes.slice(start(piece), piece.count() * width)));
    return joined.flip();
  }
}
