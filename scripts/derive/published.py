"""Where published models differ from what transformers 5 builds and saves. TablesTest shows each case."""

import re
from typing import Any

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

UNTIED_BY_DEFAULT_IN_4 = {"qwen3_vl_moe_text"}

LEFT_OUT = {
    "xcodec": "its config gives a section defaults that are no declared fields",
}

MISSAVED = {
    "altclip": (r"(vision_model\.encoder\.layer)\.", r"\1s."),
    "kimi_k25": (r"(language_model\.(?:model\.)?)blocks\.(?!\d+\.self_wqkv)", r"\1layers."),
    "qianfan_ocr": (r"(language_model\.(?:model\.)?)encoder\.", r"\1"),
    "vit_mae": (r"decoder_encoder\.layer\.", "decoder_layers."),
    "ViTMSNForImageClassification": (r"^encoder\.", "vit.encoder."),
}
"""By type or class, how to mend a name that save_pretrained writes, and that published models do not have."""


def as_published(cls: Any, saved: str) -> str:
    # Models that hear, such as Qwen2-Audio, have one rename applied twice.
    saved = re.sub(r"^language_model\.model\.model\.", "language_model.model.", saved)
    mending = MISSAVED.get(cls.__name__) or MISSAVED.get(cls.config_class.model_type)
    return re.sub(*mending, saved) if mending else saved
