package dev.zdoctor;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.lang.syntax.ArchRuleDefinition;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PackageRulesTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("dev.zdoctor");

  @ParameterizedTest
  @CsvSource({
    "model, model",
    "pickle, model",
    "format, model pickle",
    "layout, model pickle format",
    "architecture, model",
    "engine, model",
    "stream, model format engine",
    "plan, model architecture",
    "check, model pickle format layout architecture engine stream plan",
    "explain, model pickle format layout architecture engine stream plan check",
    "app, model pickle format layout architecture engine stream plan check explain",
    "report, model"
  })
  void aPackageUsesOnlyThoseBelowIt(String name, String allowed) {
    Set<String> used =
        PRODUCT.stream()
            .filter(type -> topPackage(type.getPackageName()).equals(name))
            .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
            .map(dependency -> dependency.getTargetClass().getPackageName())
            .filter(target -> target.startsWith("dev.zdoctor."))
            .map(PackageRulesTest::topPackage)
            .collect(Collectors.toSet());
    assertThat(used).isSubsetOf((name + " " + allowed).split(" "));
  }

  @Test
  void packagesHaveNoCycles() {
    slices().matching("dev.zdoctor.(*)..").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void theModelUsesOnlyTheJdk() {
    ArchRuleDefinition.classes()
        .that()
        .resideInAPackage("..zdoctor.model..")
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage("java..", "..zdoctor.model..", "org.jspecify..")
        .check(PRODUCT);
  }

  @Test
  void onlyTheEngineKnowsDjl() {
    noClasses()
        .that()
        .resideOutsideOfPackage("..zdoctor.engine..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("ai.djl..", "com.sun.jna..")
        .check(PRODUCT);
  }

  @Test
  void nothingCanReachTheNetwork() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("java.net..", "ai.djl.repository..", "ai.djl.engine.rpc..")
        .check(PRODUCT);
  }

  @Test
  void onlyTheCommandLinePrints() {
    noClasses()
        .that()
        .resideOutsideOfPackage("..zdoctor.cli..")
        .should()
        .accessField(System.class, "out")
        .orShould()
        .accessField(System.class, "err")
        .check(PRODUCT);
  }

  private static String topPackage(String name) {
    return name.replaceFirst("dev\\.zdoctor\\.(\\w+).*", "$1");
  }
}
