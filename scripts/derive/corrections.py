"""What the probes cannot show. TablesTest holds the recorded models that showed it."""

OTHER_IN_4 = {
    "bigbird_pegasus",
    "colpali",
    "cpmant",
    "csm",
    "data2vec-vision",
    "evolla",
    "fsmt",
    "gemma3n_text",
    "longcat_flash",
    "ovis2",
    "videomae",
    "vilt",
}
"""Sound models that transformers 4.51 or 4.57 saved do not fit what 5 builds from their configs."""

LEFT_OUT = {
    "altclip": "save_pretrained renames its vision layers, so that transformers 4 leaves them random",
    "xcodec": "its config gives a section defaults that are no declared fields",
}
