name: zdoctor check
description: Fails when a checkpoint's tensors are empty, missing, or not the shapes that its config.json asks for.

inputs:
  paths:
    description: Checkpoint or model folders, one a line.
    required: true
  strict:
    description: Whether warnings fail too, true or false.
    default: "true"
  junit:
    description: A file to write the result to, as JUnit XML.
    default: ""
  options:
    description: More options for zdoctor check, separated by white space.
    default: ""
  archive:
    description: The path of a zdoctor archive to run. Without one, the action builds zdoctor with Maven.
    default: ""

runs:
  using: composite
  steps:
    - if: ${{ !endsWith(inputs.archive, '-standalone.tar.gz') }}
      uses: actions/setup-java@v4
      with:
        distribution: temurin
        java-version: "17"
    # Inputs travel in the environment, so that the shell never reads one as code.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/run"'
      env:
        CHECK_PATHS: ${{ inputs.paths }}
        CHECK_STRICT: ${{ inputs.strict }}
        CHECK_JUNIT: ${{ inputs.junit }}
        CHECK_OPTIONS: ${{ inputs.options }}
        CHECK_ARCHIVE: ${{ inputs.archive }}
