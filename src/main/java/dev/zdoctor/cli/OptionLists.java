package dev.zdoctor.cli;

import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Help;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Model.UsageMessageSpec;

/** Lists a command's common options first, and the rare ones under a heading. */
final class OptionLists {
  /** The {@code order} of an option that few users need. */
  static final int RARE = 1;

  static final String RARE_HEADING = "Less common options";

  private OptionLists() {}

  static void useIn(CommandLine command) {
    command.getHelpSectionMap().put(UsageMessageSpec.SECTION_KEY_OPTION_LIST, OptionLists::render);
  }

  static List<OptionSpec> common(CommandSpec command) {
    return command.options().stream()
        .filter(option -> !option.hidden() && option.order() != RARE)
        .toList();
  }

  static List<OptionSpec> rare(CommandSpec command) {
    return command.options().stream().filter(option -> option.order() == RARE).toList();
  }

  private static String render(Help help) {
    List<OptionSpec> rare = rare(help.commandSpec());
    return help.optionListExcludingGroups(common(help.commandSpec()))
        + (rare.isEmpty()
            ? ""
            : help.createHeading("%n" + RARE_HEADING + ":%n")
                + help.optionListExcludingGroups(rare));
  }
}
