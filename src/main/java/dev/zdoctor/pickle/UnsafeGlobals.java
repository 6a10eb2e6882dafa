package dev.zdoctor.pickle;

import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Recognises the imports by which a pickle would run commands or code when Python loads it. */
public final class UnsafeGlobals {
  private static final Pattern UNSAFE =
      Pattern.compile(
          "(os|posix|nt|subprocess|commands|pty|shutil|socket|runpy|importlib|ctypes|webbrowser|requests|httplib"
              + "|code|pdb|bdb|timeit|cProfile|pip|pkgutil|pydoc|marshal|pickle|_pickle|cPickle|sys)\\..*"
              + "|(builtins|__builtin__)\\.(eval|exec|execfile|compile|open|file|__import__|breakpoint|apply)(\\..*)?"
              + "|(urllib\\.request|urllib2|http\\.client|torch\\.hub|asyncio\\.subprocess)\\..*"
              + "|torch\\.(serialization\\.)?load|types\\.(Code|Function)Type|numpy\\.testing\\..*runstring"
              + "|.*\\.(os\\.system|os\\.popen|subprocess\\.\\w+|__globals__|__builtins__)",
          Pattern.DOTALL);
  private static final Set<String> PLAIN_DATA =
      Set.of("os.stat_result", "os.terminal_size", "posix.uname_result", "posix.times_result");

  private UnsafeGlobals() {}

  public static List<String> among(Collection<String> globals) {
    return globals.stream()
        .filter(name -> UNSAFE.matcher(name).matches() && !PLAIN_DATA.contains(name))
        .toList();
  }
}
