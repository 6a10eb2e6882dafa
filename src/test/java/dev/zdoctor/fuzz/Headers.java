package dev.zdoctor.fuzz;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Changes the header of a safetensors file, and keeps its length prefix true. */
final class Headers {
  private static final Pattern NUMBER = Pattern.compile("(?<=[\\[,])\\d{1,18}(?=[,\\]])");
  private static final Pattern TEXT = Pattern.compile("\"[^\"]*\"");
  private static final Pattern NAME = Pattern.compile("\"[^\"]*\"(?=:\\{)");
  private static final Pattern DTYPE = Pattern.compile("(?<=\"dtype\":)\"\\w+\"");
  private static final Pattern SHAPE = Pattern.compile("(?<=\"shape\":\\[)[^\\]]*");
  private static final Pattern VALUE = Pattern.compile("\\[[^\\]]*]|\\{[^{}]*}");
  private static final List<String> VALUES =
      List.of(
          "null",
          "true",
          "{}",
          "[]",
          "[[]]",
          "1.5",
          "[1e400]",
          "[99999999999999999999]",
          "\"\\ud800\"",
          "[0,0]",
          "{\"dtype\":\"F32\",\"shape\":[0],\"data_offsets\":[0,0]}");
  private static final List<String> DTYPES =
      List.of("F64", "F32", "F16", "BF16", "I32", "U32", "I16", "BOOL", "C64", "F8_E4M3", "F4");

  private Headers() {}

  static byte[] file(byte[] header, byte[] data) {
    return ByteBuffer.allocate(Long.BYTES + header.length + data.length)
        .put(Damage.littleEndian(header.length))
        .put(header)
        .put(data)
        .array();
  }

  static byte[] mutated(byte[] file, Random random) {
    int end = Long.BYTES + ByteBuffer.wrap(file).order(LITTLE_ENDIAN).getInt();
    byte[] header = Arrays.copyOfRange(file, Long.BYTES, end);
    byte[] data = Arrays.copyOfRange(file, end, file.length);
    return switch (random.nextInt(8)) {
      case 0 -> Damage.within(file, 0, random.nextBoolean() ? Long.BYTES : end, random);
      case 1 -> file(Damage.anywhere(header, random), data);
      default -> file(edited(new String(header, UTF_8), random).getBytes(UTF_8), data);
    };
  }

  private static String edited(String header, Random random) {
    Pattern kind = Damage.pick(List.of(NUMBER, TEXT, NAME, DTYPE, SHAPE, VALUE), random);
    List<MatchResult> places = kind.matcher(header).results().toList();
    if (places.isEmpty()) {
      return header;
    }
    MatchResult place = Damage.pick(places, random);
    String other = Damage.pick(places, random).group();
    List<String> choices;
    if (kind.equals(NUMBER)) {
      choices = List.of(other, String.valueOf(Damage.near(Long.parseLong(place.group()), random)));
    } else if (kind.equals(DTYPE)) {
      choices = List.of('"' + Damage.pick(DTYPES, random) + '"');
    } else if (kind.equals(SHAPE)) {
      choices = List.of(other, "", "1," + place.group(), place.group() + ",1", other + ",0");
    } else {
      choices =
          List.of(
              other, Damage.pick(VALUES, random), '"' + Damage.pick(Damage.NAMES, random) + '"');
    }
    String edited =
        header.substring(0, place.start())
            + Damage.pick(choices, random)
            + header.substring(place.end());
    return random.nextInt(4) == 0 ? edited(edited, random) : edited;
  }
}
