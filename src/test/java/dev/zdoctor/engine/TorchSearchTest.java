package dev.zdoctor.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TorchSearchTest {
  private static final String TORCH = System.mapLibraryName("torch");

  private Path root;

  @BeforeEach
  void systemPython(@TempDir Path folder) throws IOException {
    root = folder.toRealPath();
    command("usr/bin/python3.12", "binary");
    link("usr/bin/python3", "python3.12");
  }

  private Path file(String name, String content) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    return Files.writeString(root.resolve(name), content);
  }

  private void command(String name, String content) throws IOException {
    assertThat(file(name, content).toFile().setExecutable(true)).isTrue();
  }

  private void link(String name, Object target) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    Files.createSymbolicLink(root.resolve(name), Path.of(target.toString()));
  }

  private Path torchIn(String site) throws IOException {
    return file(site + "/torch/lib/" + TORCH, "").getParent();
  }

  private void virtual(String name, boolean seesSystem) throws IOException {
    link(name + "/bin/python", root.resolve("usr/bin/python3"));
    link(name + "/bin/python3", "python");
    file(name + "/bin/activate", "");
    file(
        name + "/pyvenv.cfg",
        "home = " + root + "/usr/bin\ninclude-system-site-packages = " + seesSystem + "\n");
  }

  private Optional<Path> onPath(String bin) {
    return TorchSearch.find(
            null, Map.of("PATH", root.resolve(bin).toString(), "HOME", root.toString()))
        .map(Libtorch::folder);
  }

  @Test
  void aVirtualEnvironmentBeatsThePythonThatItLinksTo() throws IOException {
    virtual("venv", true);
    Path system = torchIn("usr/local/lib/python3.12/dist-packages");
    assertThat(onPath("venv/bin")).contains(system);
    assertThat(torchIn("venv/lib/python3.12/site-packages"))
        .isEqualTo(onPath("venv/bin").orElseThrow());
  }

  @Test
  void aLinkLeadsIntoAnEnvironment() throws IOException {
    virtual("venv", false);
    Path torch = torchIn("venv/lib/python3.12/site-packages");
    link("elsewhere/bin/python", "../../venv/bin/python");
    link("linked", "venv/bin");
    assertThat(onPath("elsewhere/bin")).contains(torch);
    assertThat(onPath("linked")).contains(torch);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "exec 'ROOT/my venv/bin/python' \"$@\"",
        "exec \"$HOME/my venv/bin/python3\" \"$@\"",
        "VENV=\"${HOME}/my venv\"\nexec \"$VENV\"/bin/python \"$@\"",
        "source ~/\"my venv\"/bin/activate; python \"$@\"",
        "# once /nowhere/bin/python\nexec \"$(dirname \"$0\")/../../my venv/bin/python\" \"$@\""
      })
  void aWrapperLeadsIntoAnEnvironment(String body) throws IOException {
    virtual("my venv", false);
    Path torch = torchIn("my venv/lib/python3.12/site-packages");
    command("tools/bin/python3", "#!/bin/sh\n" + body.replace("ROOT", root.toString()) + "\n");
    assertThat(onPath("tools/bin")).contains(torch);
  }

  @Test
  void aWrapperThatCallsItselfEnds() throws IOException {
    command(
        "tools/bin/python3",
        "#!/bin/sh\nexec $HOME/tools/bin/../bin/python3; $(dirname $0)/../bin/python3\n");
    assertThat(onPath("tools/bin")).isEmpty();
  }

  @Test
  void pyenvsShimLeadsToTheChosenVersion() throws IOException {
    command(
        ".pyenv/shims/python3",
        "#!/usr/bin/env bash\nexport PYENV_ROOT=\"x\"\nexec pyenv exec \"$program\" \"$@\"\n");
    for (String version : List.of("3.11.7", "3.12.1")) {
      command(".pyenv/versions/" + version + "/bin/python", "binary");
    }
    torchIn(".pyenv/versions/3.12.1/lib/python3.12/site-packages");
    Path torch = torchIn(".pyenv/versions/3.11.7/lib/python3.11/site-packages");
    assertThat(
            TorchSearch.find(null, Map.of("PATH", root + "/.pyenv/shims", "PYENV_VERSION", "3.11"))
                .map(Libtorch::folder))
        .contains(torch);
  }

  @Test
  void uvsOverlayLeadsToTheProjectsPackages() throws IOException {
    virtual("overlay", false);
    Path torch = torchIn("project/.venv/lib/python3.12/site-packages");
    file(
        "overlay/lib/python3.12/site-packages/_uv_ephemeral_overlay.pth",
        "import site; site.addsitedir(\"/nowhere\"); site.addsitedir(\""
            + torch.getParent().getParent()
            + "\")");
    assertThat(onPath("overlay/bin")).contains(torch);
  }

  @Test
  void theInterpretersOwnPackagesComeBeforeThoseOfOtherReleases() throws IOException {
    torchIn("usr/lib/python3.9/site-packages");
    Path newest = torchIn("usr/lib/python3.13/site-packages");
    assertThat(onPath("usr/bin")).contains(newest);
    assertThat(torchIn("usr/lib/python3.12/site-packages"))
        .isEqualTo(onPath("usr/bin").orElseThrow());
  }

  @Test
  void aCondaEnvironmentGivesItsLibrariesReleaseAndRuntime() throws IOException {
    command("conda/bin/python", "binary");
    file("conda/lib/" + TORCH, "");
    Path runtime = file("conda/lib/libstdc++.so.6", "");
    file("conda/conda-meta/libtorch-2.12.1-cpu_mkl_100.json", "{}");
    link("conda/lib/python3.12/site-packages/torch/lib/" + TORCH, "../../../../" + TORCH);
    Map<String, String> environment = Map.of("PATH", root + "/conda/bin");
    assertThat(TorchSearch.find(null, environment).orElseThrow())
        .hasToString("torch 2.12.1 in " + root + "/conda/lib");
    assertThat(CppRuntime.of(null, environment)).contains(runtime);
  }

  @Test
  void aNamedPlaceIsTheOnlyOneSearched() throws IOException {
    virtual("venv", false);
    Path torch = torchIn("venv/lib/python3.12/site-packages");
    for (Path named :
        List.of(torch, torch.getParent(), root.resolve("venv"), root.resolve("venv/bin/python"))) {
      assertThat(TorchSearch.find(named, Map.of()).map(Libtorch::folder)).contains(torch);
    }
    assertThat(TorchSearch.find(root.resolve("usr"), Map.of("VIRTUAL_ENV", root + "/venv")))
        .isEmpty();
  }

  @Test
  void theWheelsOwnEnvironmentBeatsTheActiveOne() throws IOException {
    torchIn("active/lib/python3.12/site-packages");
    Path own = torchIn("own/lib/python3.12/site-packages");
    Map<String, String> environment =
        Map.of("VIRTUAL_ENV", root + "/active", "ZDOCTOR_PYTHON_PREFIX", root + "/own");
    assertThat(TorchSearch.find(null, environment).map(Libtorch::folder)).contains(own);
  }

  @ParameterizedTest
  @ValueSource(strings = {"1.13.1", "2.0.1+cu118", "2.6.0"})
  void besideAnOldTorchTheWheelQuietlyTakesTheTwin(String version) throws IOException {
    torchIn("own/lib/python3.12/site-packages");
    file("own/lib/python3.12/site-packages/torch/version.py", "__version__ = '" + version + "'");
    Engines.Started started =
        Engines.start(Processor.CPU, null, Map.of("ZDOCTOR_PYTHON_PREFIX", root + "/own"));
    assertThat(started.operations()).isInstanceOf(JavaOperations.class);
    assertThat(started.findings()).isEmpty();
  }

  @Test
  void aPassedSelfTestHoldsOnlyUntilTheLibraryChanges() throws IOException {
    String library = "torch/lib/" + System.mapLibraryName("torch_cpu");
    Libtorch libtorch = new Libtorch(file(library, "one release").getParent());
    Path stamp = file("self-test.stamp", "");
    assertThat(SelfTestStamp.of(stamp, libtorch).isWritten()).isFalse();
    SelfTestStamp.of(stamp, libtorch).write();
    assertThat(SelfTestStamp.of(stamp, libtorch).isWritten()).isTrue();
    file(library, "another release");
    assertThat(SelfTestStamp.of(stamp, libtorch).isWritten()).isFalse();
  }
}
